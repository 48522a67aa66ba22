//! How often each fault, branch and outcome was reached. A zero on a large run means a hole in the simulator.

macro_rules! counts {
    ($($group:literal { $($name:ident $text:literal)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Count { $($($name,)*)* }

        /// Each count with its group and its description.
        pub const ALL: &[(Count, &str, &str)] = &[$($((Count::$name, $group, $text),)*)*];
    };
}

counts! {
    "Network and store faults" {
        RequestLost "request lost"
        RequestLate "request held up"
        LandedAfterGivingUp "write landed after its sender gave up"
        Duplicated "request duplicated, the copy arriving later"
        Resent "request resent on the way, the second answer returned"
        ReplyLost "reply lost"
        ReplyLate "reply held up"
        EtagStripped "2xx without an ETag"
        Status404 "404 from a proxy, after passing a write on"
        Status409 "409"
        Status429 "429"
        Status499 "499 after applying"
        Status5xx "5xx without applying"
        Status5xxApplied "5xx after applying"
        Outage "outage"
        Partition "one process cut off"
    }
    "Process faults" {
        Paused "paused at an await"
        Stalled "paused with the monotonic clock stalled"
        Killed "killed at an await"
        AllKilled "every process killed at once"
        Cancelled "call's future dropped"
        WallOff "wall clock off by hours"
        WallJumped "wall clock jumped"
        Drifting "clock rate off by up to 1%"
    }
    "Store behaviours" {
        Throttled "second write in a second refused"
        SignatureSkewed "signature's time refused"
        QuotedEtagRefused "quoted ETag refused"
        WeakEtag "weak ETag served"
        ErrorIn200 "copy's error inside a 200"
        ConditionIgnored "failing condition ignored"
        ListingPaged "listing cut into pages"
    }
    "Branches of the swap" {
        Acknowledged "2xx with an ETag"
        FoundOwn "read-back: holds my write"
        FoundOwnAfter412 "read-back: holds my write, after a 412"
        FoundUnchanged "read-back: unchanged"
        SameBytesResent "same bytes sent again"
        BareEtagTried "sent again with the other form of ETag"
        FoundEarlierWrite "moved on: my earlier write landed late"
        OverLanded "moved on: term over, my write landed"
        OverEarlierRelease "moved on: term over by my earlier release"
        OverRefused "moved on: term over, my write did not land"
        OverForgotten "moved on: term has left the history"
        RaceLost "moved on: acquisition lost a race"
        AcquisitionOver "moved on: acquisition landed, and its term is over"
        OperatorOvertaken "moved on: under revoke, forget or resume"
        UnknownApplied "OUTCOME_UNKNOWN, had applied"
        UnknownAppliedLater "OUTCOME_UNKNOWN, applied afterwards"
        UnknownUnapplied "OUTCOME_UNKNOWN, had not applied"
        Unavailable "UNAVAILABLE"
    }
    "Leases" {
        HandedOut "lease handed out"
        Busy "BUSY"
        TakenByStoreClock "takeover on a store that reports time"
        TakenByWatching "takeover on a store that does not"
        TakenOnFirstTry "dead holder's lease taken by a new process"
        WriteDone "write reported done"
        WriteFenced "write refused with LOST"
        TtlShortened "ttl shortened"
        ReleaseTrue "release true"
        ReleaseFalse "release false"
        Revoked "term revoked"
        Resumed "ticket resumed"
        TicketRefused "ticket refused"
        Elected "leader elected"
    }
    "Sharing" {
        PassedOn "lease passed on in one write"
        PassedOnUncollected "term given back that no caller collected"
        PlainPlaceStored "place stored by a plain waiter that was shut out"
        PlainListed "queue listed by a plain caller"
        NotModified "read answered without the body"
        UpdateDone "update reported done"
        UpdateShared "update written together with another"
        UpdateConfirmed "update answered with no change of its own"
        UpdateUnknown "update reported unknown"
        UpdateInherited "update's write sent again by another caller"
        UpdateFoundInLog "update settled after its term left the history"
    }
    "Queues" {
        PlaceStored "place stored"
        PlaceShared "place stored for several callers"
        PlaceRenewed "place renewed"
        PlaceStoredAgain "place stored by a call that had had one"
        AskedBehindPlace "call asked behind a stored place"
        ServedAtOnce "served without a place"
        ServedInTurn "lease given to a waiter with a place"
        ServedAfterFaults "waiter from the time of the faults served"
        WaitRanOut "turned away when the wait was over"
        DroppedWithPlace "call dropped with its place stored"
        DeadPlaceCleared "place deleted by another process"
        AllHeld "several names handed over"
    }
    "Readers and writers" {
        ReadersShared "reader given the lock beside another"
        RecordShared "reader given the same record as another"
        FlagSet "vacant record flagged by a reader"
        ReaderServedInTurn "lock given to a reader with a place"
        WriterServedInTurn "lock given to a writer with a place"
        WriterMetReaders "writer with the record listed readers"
        UpdateMetReaders "update with the record listed readers"
        RefreshMetReaders "refresh with the record listed readers"
        RevokeMetReaders "revoke found readers"
        ReaderFenced "expired reader fenced"
        WriterFenced "expired writer fenced by a reader"
        DeadReaderCleared "reader's record deleted by another process"
        ReaderRevived "reader's deleted record revived by `If-Match`"
        ReaderReleaseFalse "reader's release false"
        Stole "lock given to a thief"
        ReaderStolen "reader stolen from"
        WriterStolen "writer stolen from"
        WaitingWriterStolen "writer stolen from as it waited for readers"
    }
    "Tasks" {
        JobRan "job ran"
        JobRerun "job ran again after a crash"
        ResultShared "stored result returned"
        ResultLapsed "result outlived `keep`"
        Abandoned "ABANDONED"
        Mismatch "MISMATCH"
        Forgotten "forgotten"
    }
    "Schedules" {
        PeriodSkipped "finished period skipped"
        ScheduleNoted "schedule stored with no run"
        ScheduleChanged "schedule changed"
        ScheduleBarred "replaced schedule refused"
        TooEarly "new schedule waited for its next time"
        TickAhead "tick from the future refused"
        Overrun "earlier period's run found"
        PeriodClosed "period skipped for a later one's steps"
        CaughtUp "earlier period made up"
        CaughtUpFromFirst "earlier period made up before any had finished"
        TickEarly "job ran for a period that began after its tick"
        CronRan "job ran on a cron schedule"
    }
    "Steps" {
        StepStored "step stored"
        StepReplayed "stored result given"
        StepTwice "step's name used twice"
        StepOvertaken "step's work ran twice, and the first result stood"
        StepNotStarted "step refused before its work"
        ProgressResumed "earlier attempt's progress given"
        SaveFenced "step or progress refused"
        SaveUnknown "step or progress reported unknown"
        StepsReplaced "steps made way for a later period's"
        StepsForgotten "steps forgotten"
        StepsRepaired "steps dropped by a repair"
    }
    "Failures" {
        AbandonedByRunner "ABANDONED by the crashed run's own rule"
        RejectedShared "value that `fresh` rejects given from a later run"
        AbandonedByError "ABANDONED after a failure"
        CoolingDown "FAILED in a cooldown"
        CooledDown "job ran after a cooldown"
        StaleAfterFailure "old value given for the caller's own failure"
        StaleRemembered "old value given that had been replaced"
    }
    "Commits" {
        CommitDone "commit reported done"
        CommitCutShort "error after the commit point"
        CommitRecovered "object published by another process"
        CommitAbandoned "commit abandoned"
        KeyTwice "key named twice refused"
        DeleteRefused "delete refused where it could land late"
        StagedCleared "dead holder's staged objects cleared"
        PublishedByCopy "published by copy"
        PublishedByPut "published by get and put"
        PublishedDeletion "final key deleted"
        LatePublication "stated limit: old commit's request landed"
    }
    "Lifetimes" {
        EndSet "value given an end"
        EndKept "value replaced, and its end kept"
        EndImplied "value given an end by `retention`"
        EndedValueDropped "ended value's bytes dropped"
        Taken "value taken"
        NothingToTake "nothing to take"
        Erased "record erased"
        EraseBusy "erase refused with BUSY"
        ErasedOnce "erased `once` answered with no run"
        NeedsClock "`keep` or sweep refused with UNSAFE_STORE"
    }
    "Removal" {
        SweptLease "lease's record swept"
        SweptOnce "`once` record swept"
        SweptByRetention "record swept for its `retention`"
        ExpiredByRule "record deleted by a lifecycle rule"
        SweepOvertaken "sweep's delete refused"
        Recreated "record made anew"
        WroteToRemoved "write on a version of a removed record refused"
        OverdueToken "term with a token below a removed record's"
        FlagRenewed "old flag written again by a reader"
    }
    "Objects" {
        ObjectWritten "write reported done"
        ObjectRefused "CONFLICT or EXISTS"
        ObjectUnknown "OUTCOME_UNKNOWN"
        OutsideWrite "written or deleted by another program"
        ObjectExcused "stated limit: write hidden or revived by another program"
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counts([u64; ALL.len()]);

impl Default for Counts {
    fn default() -> Self {
        Self([0; ALL.len()])
    }
}

impl Counts {
    pub fn get(&self, count: Count) -> u64 {
        self.0[count as usize]
    }

    pub(crate) fn note(&mut self, count: Count) {
        self.0[count as usize] += 1;
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }
}
