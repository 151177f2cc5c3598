//! Memory that earlier runs of the job died in. Whatever else is proven, settings must leave more.

use crate::{
    engine::Setup,
    fitted,
    outcome::{Risk, overhead_room},
    scenario::format::{Floor, Room},
};

/// A death says nothing of runs with less than this share of its data.
const LEAST_DATA: f64 = 0.8;

/// Adds a risk for each floor that the settings come too near. One risk of each kind stays, the gravest.
pub fn add(floors: &[Floor], setup: &Setup<'_>, risks: &mut Vec<Risk>) {
    for risk in floors.iter().filter_map(|floor| risk(floor, setup)) {
        match risks.iter_mut().find(|known| known.kind == risk.kind) {
            Some(known) => {
                let shortfall = known.shortfall.max(risk.shortfall);
                if (risk.died, risk.shortfall) > (known.died, known.shortfall) {
                    *known = risk;
                }
                known.shortfall = shortfall;
            }
            None => risks.push(risk),
        }
    }
}

fn risk(floor: &Floor, setup: &Setup<'_>) -> Option<Risk> {
    let (settings, layout) = (&setup.settings, &setup.layout);
    let (room, what) = match floor.kind {
        Room::Heap => (layout.max_memory, "a heap of"),
        Room::Pool => (layout.task_share(), "execution memory for each task of"),
        Room::Overhead => (overhead_room(settings, layout)?, "memory outside the heap of"),
        Room::Python => (settings.python_limit()?, "a limit for each Python worker of"),
        Room::Driver => (setup.driver.heap, "a driver heap of"),
        Room::ResultSize => (Some(settings.max_result_size).filter(|limit| !limit.is_zero())?, "a result limit of"),
    };
    let data = Some(setup.most_growth / floor.scale).filter(|data| *data >= LEAST_DATA)?;
    let (had, wanted) = (floor.had.bytes(), floor.wanted.bytes().times(data.max(1.0)));
    let is_as_hard = data >= fitted::ROOM_TOLERANCE && u64::from(layout.slots) >= floor.slots.0;
    let contradiction =
        if floor.sometimes == Some(true) { ", though the job has also succeeded with that much" } else { "" };
    (room < wanted.times(fitted::ROOM_TOLERANCE)).then(|| Risk {
        kind: floor.kind.into(),
        stage: None,
        room: Some(room),
        proven: None,
        shortfall: wanted - room,
        died: room <= had && is_as_hard && contradiction.is_empty(),
        message: format!(
            "The run {} had an OOM with {what} {had}{contradiction}. These settings give {room}; give it \
             {wanted} or more.",
            floor.log
        ),
    })
}
