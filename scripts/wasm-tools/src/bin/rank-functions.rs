//! `rank-functions WASM OUTPUT`: names each function by its place in an order that keeps similar ones together.
//!
//! gzip sees only the last 32 KB. Once wasm-opt has sorted the functions by these names, it finds far more repeats.

use std::collections::BTreeMap;
use std::error::Error;
use wasm_encoder::{NameMap, NameSection, Section};
use wasmparser::{Parser, Payload, TypeRef};

/// Functions are compared by the runs of this many bytes that they share.
const RUN_BYTES: usize = 6;
/// A run that more functions have says nothing about which are alike.
const MAX_SHARERS: usize = 200;
/// A function's pull fades to about a third over this many bytes of those placed after it.
const FADE_BYTES: f64 = 12_000.0;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: rank-functions WASM OUTPUT".into());
    };
    let mut wasm = std::fs::read(input)?;
    let (mut imported, mut bodies) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(&wasm) {
        match payload? {
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    imported += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::CodeSectionEntry(body) => bodies.push(body.as_bytes()),
            _ => {}
        }
    }
    let (mut names, mut section) = (NameMap::new(), NameSection::new());
    for (index, rank) in (imported..).zip(ranks(&bodies)) {
        names.append(index, &format!("f{rank:06}"));
    }
    section.functions(&names);
    section.append_to(&mut wasm);
    Ok(std::fs::write(output, wasm)?)
}

/// Each next place goes to the function that has most in common, for its size, with those just before it.
fn ranks(bodies: &[&[u8]]) -> Vec<usize> {
    let mut sharers = BTreeMap::<&[u8], Vec<usize>>::new();
    for (function, body) in bodies.iter().enumerate() {
        for run in body.windows(RUN_BYTES) {
            let functions = sharers.entry(run).or_default();
            if functions.last() != Some(&function) {
                functions.push(function);
            }
        }
    }
    let mut groups = vec![Vec::new(); bodies.len()];
    for group in sharers.values().filter(|group| (2..=MAX_SHARERS).contains(&group.len())) {
        group.iter().for_each(|&function| groups[function].push(group));
    }

    let (mut ranks, mut pull) = (vec![0; bodies.len()], vec![0.0; bodies.len()]);
    let mut unplaced: Vec<usize> = (0..bodies.len()).collect();
    for rank in 0..bodies.len() {
        let best = (0..unplaced.len()).max_by(|&a, &b| f64::total_cmp(&pull[unplaced[a]], &pull[unplaced[b]]));
        let placed = unplaced.swap_remove(best.unwrap_or_default());
        ranks[placed] = rank;
        let fade = (-(bodies[placed].len() as f64) / FADE_BYTES).exp();
        unplaced.iter().for_each(|&function| pull[function] *= fade);
        for group in &groups[placed] {
            for &function in group.iter() {
                pull[function] += 1.0 / (group.len() * bodies[function].len()) as f64;
            }
        }
    }
    ranks
}
