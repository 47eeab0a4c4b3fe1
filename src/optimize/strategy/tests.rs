use std::collections::BTreeSet;

use rstest::rstest;

use super::*;

fn evolution(round_size: usize, islands: usize, elites: usize) -> Evolution {
    Evolution {
        round_size: round_size.try_into().unwrap(),
        islands: islands.try_into().unwrap(),
        elites: elites.try_into().unwrap(),
        migration_interval: 2.try_into().unwrap(),
    }
}

fn failed(id: usize, parent_id: Option<usize>) -> Attempt {
    Attempt {
        child_id: id,
        parent_id,
        ..Attempt::default()
    }
}

fn passed(id: usize, time_ms: f64) -> Attempt {
    let mut attempt = failed(id, None);
    attempt.outcome.time_ms = Some(time_ms);
    attempt
}

/// A seed and three rounds on two islands. Island 1 has the even ids and the faster kernels.
fn three_rounds() -> Vec<Attempt> {
    let mut done = vec![passed(SEED_ID, 100.0)];
    for (index, time_ms) in [60.0, 30.0, 50.0, 20.0, 40.0, 10.0].into_iter().enumerate() {
        done.push(Attempt {
            round: index / 2 + 1,
            island: index % 2,
            ..passed(index + 1, time_ms)
        });
    }
    done
}

#[rstest]
#[case::adaptive(Strategy::Adaptive)]
#[case::evolve(Strategy::Evolve(evolution(2, 2, 1)))]
fn a_failed_kernel_is_repaired_twice_and_then_given_up(#[case] strategy: Strategy) {
    let mut done = vec![passed(SEED_ID, 1.0), failed(1, Some(SEED_ID))];
    let mut parents = Vec::new();
    for _ in 0..3 {
        let attempt = strategy.next(&done, &[]).unwrap().attempt;
        parents.push(attempt.parent_id.unwrap());
        done.push(attempt);
    }
    assert_eq!(parents, [1, 2, SEED_ID]);
}

#[test]
fn a_repair_is_given_to_one_agent_at_a_time_and_again_if_it_gave_no_code() {
    let mut done = vec![failed(1, None)];
    let mut repair = failed(2, Some(1));
    let meanwhile = Strategy::Adaptive.next(&done, std::slice::from_ref(&repair));
    assert_eq!(meanwhile.unwrap().attempt.parent_id, None);

    repair.agent_failed = true;
    done.push(repair);
    assert_eq!(
        Strategy::Adaptive
            .next(&done, &[])
            .unwrap()
            .attempt
            .parent_id,
        Some(1)
    );
}

#[test]
fn adaptive_takes_the_fastest_until_it_has_led_nowhere() {
    let mut done = vec![passed(1, 2.0), passed(2, 1.0)];
    let first = Strategy::Adaptive.next(&done, &[]).unwrap();
    assert_eq!(first.attempt.parent_id, Some(2));
    assert_eq!(first.examples, [1]);

    for id in 3..12 {
        done.push(Attempt {
            repairs: REPAIR_LIMIT,
            ..failed(id, Some(2))
        });
    }
    assert_eq!(
        Strategy::Adaptive
            .next(&done, &[])
            .unwrap()
            .attempt
            .parent_id,
        Some(1)
    );
}

#[test]
fn islands_take_turns_and_a_round_waits_for_the_one_before() {
    let strategy = Strategy::Evolve(evolution(2, 3, 1));
    let mut done = Vec::new();
    let mut places = Vec::new();
    for _ in 0..3 {
        let mut under_way = Vec::new();
        while let Some(assignment) = strategy.next(&done, &under_way) {
            places.push([assignment.attempt.round, assignment.attempt.island]);
            under_way.push(assignment.attempt);
        }
        for mut attempt in under_way {
            attempt.outcome.time_ms = Some(1.0);
            done.push(attempt);
        }
    }
    assert_eq!(places, [[1, 0], [1, 1], [2, 2], [2, 0], [3, 1], [3, 2]]);
}

#[rstest]
#[case::before_any_migration(2, 1, &[1, 0])]
#[case::the_fastest_migrates(3, 1, &[4, 3, 1, 0])]
#[case::as_many_as_there_are_elites(3, 2, &[4, 2, 3, 1, 0])]
#[case::a_newer_one_waits_for_the_next_migration(4, 1, &[4, 5, 3, 1, 0])]
#[case::and_then_takes_its_place(5, 1, &[6, 5, 3, 1, 0])]
fn an_island_gets_migrants_at_intervals(
    #[case] round: usize,
    #[case] elites: usize,
    #[case] expected: &[usize],
) {
    let mut done = three_rounds();
    done.retain(|attempt| attempt.round < round);
    let history = History {
        done: &done,
        under_way: &[],
    };
    let population =
        evolution(2, 2, elites).population(&history.ranking(), Place { round, island: 0 });
    let ids: Vec<_> = population.iter().map(|attempt| attempt.child_id).collect();
    assert_eq!(ids, expected);
}

#[test]
fn a_parent_is_an_elite_or_from_the_island() {
    let done = three_rounds();
    let history = History {
        done: &done,
        under_way: &[],
    };
    let mut parents = BTreeSet::new();
    for seed in 0..500 {
        let assignment = evolution(2, 2, 1).next(history, &mut Rng::with_seed(seed));
        parents.insert(assignment.unwrap().attempt.parent_id.unwrap());
    }
    // 6 is the elite and 4 the migrant; 2 is neither, and stays on its own island.
    assert_eq!(parents, [0, 1, 3, 4, 5, 6].into());
}
