//! `mcp`: the Skills extension over the wire, and the tools through the official client.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use kernel_skills::text::sha256;
use serde_json::{Value, json};

use crate::project::{BINARY, Output, Project, repository, toolchains};

#[test]
fn skills_are_served_with_true_digests_and_nothing_else_is() {
    let project = Project::new();
    project
        .skill("s", "demo", "")
        .write("s/refs/a b.md", "notes")
        .write("secret", "hunter2");
    let mut server = project
        .command(&["mcp", "--from", "."])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut replies) = (
        server.stdin.take().unwrap(),
        BufReader::new(server.stdout.take().unwrap()).lines(),
    );
    let mut ask = |method: &str, mut parameters: Value| -> Value {
        parameters["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}, "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"}});
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})
        )
        .unwrap();
        serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap()
    };
    assert!(
        ask("server/discover", json!({}))["result"]["capabilities"]["extensions"]["io.modelcontextprotocol/skills"]
            .is_object()
    );
    let listed = ask("skills/list", json!({}))["result"]["skills"][0].clone();
    assert_eq!(
        ask("skills/get", json!({"uri": "skill://demo/SKILL.md"}))["result"]["skill"],
        listed
    );
    assert_eq!(listed["resources"].as_array().unwrap().len(), 2);
    for resource in listed["resources"].as_array().unwrap() {
        let read = ask("resources/read", json!({"uri": resource["uri"]}));
        assert_eq!(
            resource["digest"],
            format!(
                "sha256:{}",
                sha256([read["result"]["contents"][0]["text"].as_str().unwrap()])
            )
        );
    }
    assert_eq!(
        ask("resources/read", json!({"uri": "skill://demo/../secret"}))["error"]["code"],
        -32602
    );
    assert_eq!(
        ask("skills/get", json!({"uri": "skill://nope/SKILL.md"}))["error"]["code"],
        -32602
    );
    server.kill().and_then(|()| server.wait()).unwrap();
}

#[test]
fn the_official_client_lists_and_calls_every_tool() {
    let Some(toolchains) = toolchains() else {
        return;
    };
    let project = Project::new();
    let output = Output::of(
        project
            .program(toolchains.join("tools/bin/python"))
            .arg(repository("tests/mcp_client.py"))
            .arg(BINARY),
    );
    output.exits(0).says("search show render lint");
}
