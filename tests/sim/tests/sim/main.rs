//! The simulator's own tests, and schedules that are kept by name because seeds change meaning with the code.

mod dialects;
mod explore;
mod limits;
mod schedules;
mod simulator;

use bucket_lease::Leases;
use bucket_lease_sim::world::{self, Process, Setup, StoreModel};

/// Runs a schedule with no random faults, and shows its trace if it fails.
fn scripted(store: StoreModel, schedule: impl Future<Output = ()> + 'static) {
    world::run(Setup { trace: true, ..Setup::new(store) }, schedule).unwrap();
}

fn client() -> Leases {
    Process::start().client().build().unwrap()
}

fn text_at(key: &str) -> Option<String> {
    world::object(key).map(|object| String::from_utf8_lossy(&object.body).into_owned())
}
