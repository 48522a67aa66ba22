// The check of src/, on small crates: one that keeps the rules, and the same with one fault at a time.
import assert from "node:assert/strict";
import { test } from "node:test";
import { checkRust } from "./check.mjs";
import { writeTree } from "./fixture.mjs";

const UP = "use crate::api::Leases;";
const GOOD = {
  "lib.rs": "mod api; mod base; pub use api::Leases; pub use crate::base::Error;",
  "base/mod.rs": "mod error; mod time; pub use error::Error;",
  "base/error.rs": "use std::fmt; use super::time::Instant;",
  "base/time.rs": "use time::Date; mod text { use super::Instant; }",
  "store/mod.rs": "use crate::base::Error;",
  "backends/mod.rs": "pub mod http; pub mod memory; pub mod s3; pub use s3::S3;",
  "backends/http/mod.rs": "use crate::{base::Error, store::{self, Store}};",
  "backends/memory.rs": "use crate::store::Store;",
  "backends/s3/mod.rs": "mod sign; use sign::sign; pub(in crate::backends) struct S3;",
  "backends/s3/sign.rs": "use super::super::http::Request; use ::http::Uri;",
  "record/mod.rs": "",
  "register/mod.rs": "",
  "lease/mod.rs": "mod claim; mod wait; pub struct Policy;",
  "lease/claim.rs": "use super::{wait, Policy};",
  "lease/wait.rs": "",
  "task/mod.rs": "pub mod every; pub mod once; pub struct Shared;",
  "task/every.rs": "use super::Shared; use crate::lease::Policy;",
  "task/once/mod.rs": "mod finish; use self::finish::Finish;",
  "task/once/finish.rs": "",
  "runtime/mod.rs": `#[cfg_attr(unix, path = "native.rs")] #[cfg_attr(not(unix), path = "web.rs")] mod platform;
    mod host; pub use host::Host;`,
  "runtime/host.rs": "use super::platform;",
  "runtime/native.rs": "",
  "runtime/web.rs": "",
  "api/mod.rs": "use crate::{backends::S3, task::{every, once}};",
  "api/guide.md": "use crate::js::start;",
  "js/mod.rs": UP,
};

const check = (t, changes) => checkRust(writeTree(t, "src", { ...GOOD, ...changes }));

test("a crate that keeps the rules passes", (t) => assert.deepEqual(check(t, {}), []));

test("test code may import anything", (t) => {
  assert.deepEqual(check(t, { "tests/mod.rs": UP, "register/tests.rs": UP, "register/tests/deep/more.rs": UP }), []);
});

const NOT_IMPORTS = {
  "line comments": `/// [\`crate::api::Leases\`] "\n// ${UP}`,
  "nested comments": `/* /* " */ ${UP} */`,
  strings: `const A: &str = "\\" ${UP} // \\\\";`,
  "raw strings": `const A: &[u8] = br##"\\"# ${UP} \\"##;`,
  "characters and lifetimes": `fn f<'a>(_: &'a u8) -> impl Sized + use<'a> { ['"', '\\'', '{', '🔒'] }`,
  "a test module": `#[cfg(test)]\nmod tests { fn f() { "}"; } ${UP} }`,
  "a test module for one target": `#[cfg(all(test, unix))] #[allow(unused)] pub(crate) mod checks { ${UP} }`,
};
for (const [what, text] of Object.entries(NOT_IMPORTS)) {
  test(`the scan passes over ${what}, and no further`, (t) => {
    assert.deepEqual(check(t, { "register/mod.rs": `${text}\nuse crate::js::start;` }), [
      `src/register/mod.rs:${text.split("\n").length + 1} imports crate::js::start: register may not import js`,
    ]);
  });
}

const UPWARD = {
  "a use": [UP, "1 imports crate::api::Leases"],
  "a nested group": ["use crate::{\n  base::Error,\n  api::{Leases as L},\n};", "3 imports crate::api::Leases"],
  "self in a group": ["use crate::api::{self};", "1 imports crate::api"],
  "a glob": ["pub(crate) use crate::api::*;", "1 imports crate::api::*"],
  super: ["use super::api::Leases;", "1 imports super::api::Leases"],
  "super in an inline module": ["mod a { use super::super::api::A; }", "1 imports super::super::api::A"],
  "an inline path": ["fn f() { crate::api::open::<u8>(); }", "1 imports crate::api::open"],
  "a path in a macro": ["macro_rules! m { () => { $crate::api::open() } }", "1 imports crate::api::open"],
  "a module not only for tests": [`#[cfg(any(unix, test))] mod a { ${UP} }`, "1 imports crate::api::Leases"],
  "a module after the tests' declaration": [`#[cfg(test)] mod tests; mod a { ${UP} }`, "1 imports crate::api::Leases"],
};
for (const [what, [text, report]] of Object.entries(UPWARD)) {
  test(`a later layer is reported in ${what}`, (t) => {
    assert.deepEqual(check(t, { "register/mod.rs": text }), [
      `src/register/mod.rs:${report}: register may not import api`,
    ]);
  });
}

for (const layer of ["record", "register", "lease", "task"]) {
  test(`${layer} may not import backends`, (t) => {
    assert.deepEqual(check(t, { [`${layer}/mod.rs`]: "use crate::backends::http::Request;" }), [
      `src/${layer}/mod.rs:1 imports crate::backends::http::Request: ${layer} may not import backends`,
    ]);
  });
}

const FAULTS = {
  "a loose file": [{ "client.rs": "" }, "src/client.rs: lies outside every layer"],
  "an unknown folder": [{ "util/mod.rs": "" }, "src/util/mod.rs: util is not a layer"],
  "a re-export of the crate root": [
    { "js/mod.rs": "use crate::Leases;" },
    "src/js/mod.rs:1 imports crate::Leases: a path through the crate root hides the layer",
  ],
  "the crate root by way of super": [
    { "js/mod.rs": "use super::*;" },
    "src/js/mod.rs:1 imports super::*: a path through the crate root hides the layer",
  ],
  "a backend that reaches another through an imported module": [
    { "backends/memory.rs": "use crate::backends as all;\nfn f() { all::s3::sign() }" },
    "src/backends/memory.rs:2 imports all::s3::sign: backends/memory may not import backends/s3",
  ],
  "a backend that imports another": [
    { "backends/http/mod.rs": "use super::memory::Memory;" },
    "src/backends/http/mod.rs:1 imports super::memory::Memory: backends/http may not import backends/memory",
  ],
  "a backend that reaches another through a re-export": [
    { "backends/memory.rs": "use super::S3;" },
    "src/backends/memory.rs:1 imports super::S3: backends/memory may not import backends/s3",
  ],
  "a cycle of two files": [
    { "lease/wait.rs": "use crate::lease::claim::Claim;" },
    "cycle: src/lease/claim.rs:1 imports super::wait, src/lease/wait.rs:1 imports crate::lease::claim::Claim",
  ],
  "a cycle through a mod.rs": [
    { "base/time.rs": "use super::Error;" },
    "cycle: src/base/error.rs:1 imports super::time::Instant, src/base/time.rs:1 imports super::Error, " +
      "src/base/mod.rs:1 imports error::Error",
  ],
  "a cycle through an inline path to a child": [
    { "lease/mod.rs": "mod claim; mod wait; fn f() { claim::start() }" },
    "cycle: src/lease/claim.rs:1 imports super::Policy, src/lease/mod.rs:1 imports claim::start",
  ],
  "a cycle through one platform's file": [
    { "runtime/web.rs": "use super::host::Host;" },
    "cycle: src/runtime/host.rs:1 imports super::platform, src/runtime/web.rs:1 imports super::host::Host",
  ],
};
for (const [what, [changes, report]] of Object.entries(FAULTS)) {
  test(`${what} is reported`, (t) => assert.deepEqual(check(t, changes), [report]));
}
