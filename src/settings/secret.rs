//! Which settings may hold a secret, told by their names.

use super::is_modelled;

/// What Spark (`spark.redaction.regex`) and Flink (`GlobalConfiguration.isSensitive`) hide, widened to other keys
/// and credentials.
const WORDS: [&str; 13] = [
    "pass",
    "pwd",
    "secret",
    ".key",
    "-key",
    "_key",
    "apikey",
    "accesskey",
    "token",
    "auth",
    "credential",
    "headers",
    "jaas",
];

/// Whether the value of a setting or a system property with this name may be a secret.
pub(crate) fn is_secret(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    // `bypassMergeThreshold` is no password.
    WORDS.iter().any(|word| lower.contains(word)) && !is_modelled(name)
}
