//! The `SparkApplication` of Spark's Kubernetes operators.

use super::{
    document::Node,
    found::{Rank, Source},
    properties,
};
use crate::settings::{Key, keys::*};

/// The fields under `spec` that stand for settings. `coreLimit`, `coreRequest` and a container's `resources`
/// look alike, but only Kubernetes reads them.
const FIELDS: [(&[&str], &Key); 18] = [
    (&["sparkVersion"], VERSION),
    (&["runtimeVersions", "sparkVersion"], VERSION),
    (&["runtimeVersions", "jdkVersion"], JAVA_VERSION),
    (&["memoryOverheadFactor"], KUBERNETES_OVERHEAD_FACTOR),
    (&["executor", "memory"], EXECUTOR_MEMORY),
    (&["executor", "memoryOverhead"], EXECUTOR_OVERHEAD),
    (&["executor", "cores"], EXECUTOR_CORES),
    (&["executor", "instances"], EXECUTOR_INSTANCES),
    (&["executor", "javaOptions"], EXECUTOR_JAVA_OPTIONS),
    (&["driver", "memory"], DRIVER_MEMORY),
    (&["driver", "memoryOverhead"], DRIVER_OVERHEAD),
    (&["driver", "cores"], DRIVER_CORES),
    (&["driver", "javaOptions"], DRIVER_JAVA_OPTIONS),
    (&["dynamicAllocation", "enabled"], DYNAMIC_ENABLED),
    (&["dynamicAllocation", "initialExecutors"], DYNAMIC_INITIAL),
    (&["dynamicAllocation", "minExecutors"], DYNAMIC_MIN),
    (&["dynamicAllocation", "maxExecutors"], DYNAMIC_MAX),
    (&["dynamicAllocation", "shuffleTrackingEnabled"], DYNAMIC_SHUFFLE_TRACKING),
];

/// The `spec` of each application under `node`, or the `template` of a scheduled one.
pub(super) fn applications(node: &Node) -> Vec<&Node> {
    let is_spec =
        ["executor", "driver"].iter().any(|role| node.get(role).is_some_and(|role| role.get("memory").is_some()));
    match (node.get("kind").and_then(Node::text), node.get("spec")) {
        (Some(kind), Some(spec)) if kind.ends_with("SparkApplication") => vec![spec.get("template").unwrap_or(spec)],
        // A fragment, pasted without its head.
        _ if is_spec => vec![node],
        _ => node.children().flat_map(applications).collect(),
    }
}

pub(super) fn read(spec: &Node, source: &mut Source<'_>) {
    source.imply(MASTER, "k8s", spec.line);
    let mode = spec.get("mode").filter(|mode| mode.scalar().ends_with("client"));
    source.imply(DEPLOY_MODE, if mode.is_some() { "client" } else { "cluster" }, mode.unwrap_or(spec).line);
    if let Some(language) = spec.get("type") {
        let is_scala = language.scalar().eq_ignore_ascii_case("scala");
        source.imply(KUBERNETES_LANGUAGE, if is_scala { "java" } else { language.scalar() }, language.line);
    } else if let Some(files) = spec.get("pyFiles") {
        source.imply(KUBERNETES_LANGUAGE, "python", files.line);
    }
    if let Some(conf) = spec.get("sparkConf") {
        properties::read_map(conf, source);
    }
    // The operator passes these after `sparkConf`, so they win.
    for (path, key) in FIELDS {
        let field = path.iter().try_fold(spec, |node, name| node.get(name));
        if let Some(field) = field.filter(|field| !["", "~", "null"].contains(&field.scalar())) {
            source.set(Rank::Flag, key.name, field.scalar(), field.line);
        }
    }
    for (name, field) in ["executor", "driver"].iter().filter_map(|role| spec.get(role)).flat_map(Node::entries) {
        let known = ["memory", "memoryOverhead", "cores", "instances"];
        if !known.contains(&name.as_str())
            && let Some(meant) = crate::error::closest(name, known)
        {
            source.warn_at(field.line, &format!("the operator has no field `{name}`; did you mean `{meant}`?"));
        }
    }
}
