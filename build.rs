//! The binary embeds these folders, so a change to them must rebuild it.

fn main() {
    println!("cargo::rerun-if-changed=rules");
    println!("cargo::rerun-if-changed=cost_models");
}
