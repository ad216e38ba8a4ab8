//! Runs one program in a sandbox of each kind, and compares what it finds.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{output_of, pool};

/// Returns the output in a fresh container, and that in the second sandbox of one that stays.
async fn in_both(program: &str) -> [String; 2] {
    let (fresh, nested) = (pool("fresh").await, pool("nested").await);
    output_of(&nested, "").await.unwrap();
    let outputs = [output_of(&fresh, program).await, output_of(&nested, program).await];
    tokio::join!(fresh.close(), nested.close());
    outputs.map(Result::unwrap)
}

#[tokio::test]
async fn a_program_sees_and_can_do_the_same_in_both() {
    let parse = |output: String| serde_json::from_str::<Map<String, Value>>(&output).unwrap();
    let [mut fresh, nested] = in_both(include_str!("view.py")).await.map(parse);

    // In a fresh container the bounding set holds the agent's three capabilities.
    fresh["CapBnd"] = json!(["0000000000000000"]);
    let names = BTreeSet::from_iter(fresh.keys().chain(nested.keys()));
    let both = names.into_iter().map(|name| (name, fresh.get(name), nested.get(name)));
    let differences = Vec::from_iter(both.filter(|(_, fresh, nested)| fresh != nested));
    assert!(differences.is_empty(), "{differences:#?}");

    let expected = json!({"CapPrm": ["0000000000000000"], "NoNewPrivs": ["1"], "Seccomp": ["2"],
        "processes": 2, "writable settings": [], "localhost": "127.0.0.1", "home": 1,
        "user": ["nobody", "x", 65534, 65534, "nobody", "/tmp", "/bin/sh"]});
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(nested[name], *value, "{name}");
    }
}

#[tokio::test]
async fn a_system_call_that_docker_refuses_is_refused_in_a_nested_sandbox() {
    let [fresh, nested] = in_both(include_str!("calls.py")).await;
    let [fresh, nested] = [&fresh, &nested].map(|calls| BTreeSet::from_iter(calls.lines()));

    assert!(fresh.len() > 40, "Docker refuses only {fresh:?}");
    assert_eq!(Vec::from_iter(fresh.difference(&nested)), [] as [&&str; 0]);
    // Calls that came after Linux 6.7 seem not to exist, whatever this Docker says of them.
    let is_older = |call: &&&str| call.split(' ').nth(1).unwrap().parse::<u32>().unwrap() < 457;
    // Docker allows `name_to_handle_at` only from version 23 on, and the filter must suit them all.
    let is_unexpected = |call: &&&str| is_older(call) && !["native 303", "i386 341"].contains(call);
    assert_eq!(Vec::from_iter(nested.difference(&fresh).filter(is_unexpected)), [] as [&&str; 0]);
}
