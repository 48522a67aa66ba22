//! That the exploration can fail, and what it then tells. `./dev explore` tests its own reduction.

use bucket_lease_sim::explore::{Bounds, Mode, SCENARIOS, Schedule, explore, replay};
use bucket_lease_sim::world::StoreModel;

/// The core trusts AWS to honour a delete's condition, and this one does not.
fn careless_sweep() -> Bounds {
    let sweep = SCENARIOS.iter().find(|scenario| scenario.name == "sweep").unwrap();
    let store = || StoreModel { delete_conditions: false, ..StoreModel::aws() };
    Bounds { store: ("careless", store), ..Bounds::of(sweep, 2, 2) }
}

#[test]
fn the_failure_is_the_shortest_on_any_number_of_threads_and_replays() {
    let shortest = |threads| explore(careless_sweep(), Mode::Reduced, threads).failure.expect("some schedule fails");
    let failure = shortest(1);
    assert_eq!(shortest(3), failure);
    assert_eq!(failure.faults, 0);

    let printed = failure.schedule.to_string();
    let (trace, outcome) = replay(careless_sweep(), &printed.parse().unwrap()).unwrap();
    assert!(outcome.unwrap_err().contains("was deleted with no condition"), "{trace}");
    assert_eq!(replay(careless_sweep(), &Schedule::default()).unwrap().1, Ok(()));
}

#[test]
fn a_schedule_that_the_scenario_does_not_have_is_refused() {
    for text in ["0:99", "4000:1"] {
        assert_eq!(replay(careless_sweep(), &text.parse().unwrap()), None);
    }
    assert!("1:".parse::<Schedule>().is_err());
}
