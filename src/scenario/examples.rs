//! The scenarios that ship inside the program.

macro_rules! bundled {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*] };
}

/// Each example's name and text. The first is a template with every common key.
pub const EXAMPLES: &[(&str, &str)] = bundled![
    "starter",
    "skewed-join",
    "iterative-cache",
    "wide-aggregate",
    "off-heap",
    "cache-against-shuffle",
    "legacy-against-unified",
    "hash-join-fails",
    "pyspark-container-kill",
    "heap-death",
    "spot-losses"
];
