//! `bindgen WASM DIRECTORY`: wasm-bindgen's command line, as a workspace member so that nobody installs it.

use std::error::Error;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, wasm, directory] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bindgen WASM DIRECTORY".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(wasm).out_name("core").web(true)?.typescript(true).omit_default_module_path(true);
    // After a trap the package asks the glue for a new instance.
    bindgen.reset_state_function(true).remove_name_section(true).remove_producers_section(true);
    Ok(bindgen.generate(directory)?)
}
