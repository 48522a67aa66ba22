//! Which bounds are explored.

use super::{Bounds, SCENARIOS, Store};
use crate::world::StoreModel;

pub(super) const STORES: [Store; 7] = [
    ("aws", StoreModel::aws),
    ("r2", StoreModel::r2),
    ("minio", StoreModel::minio),
    ("no-date", StoreModel::without_date),
    ("azure", StoreModel::azure),
    ("google", StoreModel::google),
    ("dynamodb", StoreModel::dynamodb),
];

pub(super) fn plan(_quick: bool) -> Vec<(Bounds, bool)> {
    SCENARIOS
        .iter()
        .map(|scenario| {
            (Bounds { scenario, store: STORES[0], clients: 2, faults: 1, is_rough: true, is_in_order: true }, false)
        })
        .collect()
}
