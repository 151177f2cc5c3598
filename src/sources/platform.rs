//! What the configurations of EMR, Databricks and Dataproc say about Spark. They come wrapped in requests,
//! descriptions and templates of many shapes, so each is known by its own fields, wherever it stands.

use super::{
    document::Node,
    environment,
    found::{Rank, Source},
    manifest, properties,
    shell::{self, Word},
    submit,
};
use crate::{
    Result,
    settings::{self, keys},
};

/// The first release of a platform with each release of Spark.
type Releases = &'static [((u32, u32), &'static str)];

const EMR: Releases = &[
    ((5, 0), "2.0"),
    ((5, 3), "2.1"),
    ((5, 8), "2.2"),
    ((5, 13), "2.3"),
    ((5, 20), "2.4"),
    ((6, 1), "3.0"),
    ((6, 3), "3.1"),
    ((6, 6), "3.2"),
    ((6, 8), "3.3"),
    ((6, 12), "3.4"),
    ((7, 0), "3.5"),
    ((8, 0), "4.0"),
];
const DATABRICKS: Releases = &[
    ((5, 0), "2.4"),
    ((7, 0), "3.0"),
    ((8, 0), "3.1"),
    ((10, 0), "3.2"),
    ((11, 0), "3.3"),
    ((13, 0), "3.4"),
    ((14, 0), "3.5"),
    ((17, 0), "4.0"),
    ((18, 0), "4.1"),
];
const DATAPROC: Releases = &[((1, 4), "2.4"), ((2, 0), "3.1"), ((2, 1), "3.3"), ((2, 2), "3.5"), ((3, 0), "4.0")];

pub(super) fn read(root: &Node, source: &mut Source<'_>) -> Result<()> {
    match manifest::applications(root)[..] {
        [] => visit(root, source),
        [first, ref others @ ..] => {
            if let Some(second) = others.first() {
                source.warn_at(second.line, "only the first SparkApplication in the file is read");
            }
            manifest::read(first, source);
            Ok(())
        }
    }
}

fn visit(node: &Node, source: &mut Source<'_>) -> Result<()> {
    if let Some(classification) = node.get("classification") {
        return classified(classification.scalar(), node, source);
    }
    if node.get("spark_conf").or(node.get("node_type_id")).is_some() {
        databricks(node, source);
    }
    if let Some(label) = node.get("releaseLabel") {
        release(EMR, label.scalar().trim_start_matches("emr-"), label.line, source);
    }
    if let Some(image) = node.get("imageVersion") {
        release(DATAPROC, image.scalar(), image.line, source);
    }
    if let Some(eks) = node.get("virtualClusterId").or(node.get("sparkSubmitJobDriver")) {
        source.imply(keys::MASTER, "k8s", eks.line);
    }
    if let Some(parameters) = node.get("sparkSubmitParameters") {
        let mut words = shell::Script::read(parameters.scalar(), parameters.line, source)?.commands.concat();
        words.extend(node.get("entryPoint").and_then(word));
        submit::read_flags(&words, source)?;
    }
    // An EMR step.
    let words: Vec<_> = node.items().iter().filter_map(word).collect();
    if words.first().is_some_and(|first| submit::is_launcher(&first.text)) {
        submit::read_command(&words, source)?;
    }
    properties::read_map(node, source);
    node.children().try_for_each(|child| visit(child, source))
}

fn word(node: &Node) -> Option<Word> {
    node.text().map(|text| Word::new(text, node.line))
}

/// An EMR classification names the file that its properties go to.
fn classified(classification: &str, node: &Node, source: &mut Source<'_>) -> Result<()> {
    source.recognise();
    for (name, value) in node.get("properties").map_or(&[][..], Node::entries) {
        let is_on = value.scalar().eq_ignore_ascii_case("true");
        match (classification, name.as_str()) {
            ("spark", "maximizeResourceAllocation") if is_on => {
                let warning = "maximizeResourceAllocation leaves an executor's memory and cores to EMR, so Spark's \
                               defaults stand in for any not set here; for EMR's, give an event log, or the \
                               cluster's /etc/spark/conf/spark-defaults.conf";
                source.warn_at(value.line, warning);
            }
            ("spark", "maximizeResourceAllocation") => {}
            (_, "maximizeResourceAllocation") => {
                source.warn_at(
                    value.line,
                    "maximizeResourceAllocation is ignored: it belongs under the classification `spark`",
                );
            }
            ("spark-defaults", _) => source.set(Rank::Properties, name, value.scalar().trim(), value.line),
            ("yarn-site", _) if name.starts_with("yarn.") => properties::set(source, name, value.scalar(), value.line),
            ("export", _) => environment::set(source, name, value.scalar().trim_matches('"'), value.line),
            _ if name.starts_with("spark.") && settings::is_modelled(name) => {
                let warning = format!("{name} is ignored: it belongs under the classification `spark-defaults`");
                source.warn_at(value.line, &warning);
            }
            _ => {}
        }
    }
    let nested = node.get("configurations").filter(|_| classification.starts_with("spark"));
    nested.map_or(Ok(()), |nested| visit(nested, source))
}

/// Each worker of a Databricks cluster is one executor, with no container around it.
fn databricks(cluster: &Node, source: &mut Source<'_>) {
    source.imply(keys::MASTER, "standalone", cluster.line);
    if let Some(runtime) = cluster.get("spark_version") {
        release(DATABRICKS, runtime.scalar(), runtime.line, source);
    }
    let is_count = |node: &&Node| node.scalar().parse::<u32>().is_ok_and(|count| count > 0);
    if let Some(workers) = cluster.get("num_workers").filter(is_count) {
        source.imply(keys::EXECUTOR_INSTANCES, workers.scalar(), workers.line);
    }
    if let Some(autoscale) = cluster.get("autoscale") {
        source.imply(keys::DYNAMIC_ENABLED, "true", autoscale.line);
        for (field, key) in [("min_workers", keys::DYNAMIC_MIN), ("max_workers", keys::DYNAMIC_MAX)] {
            if let Some(count) = autoscale.get(field).filter(is_count) {
                source.imply(key, count.scalar(), count.line);
            }
        }
    }
    if cluster.get("spark_conf").and_then(|conf| conf.get(keys::EXECUTOR_MEMORY.name)).is_none() {
        let warning = "Databricks sizes the heap from the node type, which is not modelled; take \
                       spark.executor.memory from the Spark UI's Environment tab, or give an event log";
        source.warn_at(cluster.line, warning);
    }
}

/// The `emr-7.1.0` of a script or program that holds classifications.
pub(super) fn read_release_label(text: &str, source: &mut Source<'_>) {
    for (index, line) in text.lines().enumerate().filter(|(_, line)| line.to_lowercase().contains("release")) {
        line.split("emr-").skip(1).for_each(|label| release(EMR, label, index + 1, source));
    }
}

fn release(releases: Releases, label: &str, line: usize, source: &mut Source<'_>) {
    let mut numbers = label.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
    if let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next())
        && let Some((_, spark)) = releases.iter().rfind(|(first, _)| *first <= (major, minor))
    {
        source.imply(keys::VERSION, spark, line);
    }
}
