//! The pieces of a plan node's `simpleString`.

/// The items of each outermost `[...]` in `text`.
pub fn lists(text: &str) -> Vec<Vec<&str>> {
    let (mut lists, mut depth, mut start) = (Vec::new(), 0_usize, 0);
    for (at, c) in text.char_indices() {
        match c {
            '[' if depth == 0 => {
                depth = 1;
                start = at + 1;
            }
            '[' => depth += 1,
            ']' if depth == 1 => {
                lists.push(items(&text[start..at]));
                depth = 0;
            }
            ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    lists
}

/// Splits at the commas that no bracket encloses.
pub fn items(text: &str) -> Vec<&str> {
    split(text, ',')
}

/// The same at spaces.
pub fn words(text: &str) -> Vec<&str> {
    split(text, ' ')
}

fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut previous) = (0_usize, ' ');
    let is_separator = |c: char| {
        match c {
            '(' | '[' => depth += 1,
            // In a type such as `map<int,int>`, but not in a comparison.
            '<' if previous.is_alphabetic() => depth += 1,
            '>' if !matches!(previous, ' ' | '-' | '=') => depth = depth.saturating_sub(1),
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous = c;
        c == separator && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect()
}

/// The names and types in `struct<k:bigint,v:string>`, as far as the log has not cut it short.
pub fn fields(schema: &str) -> impl Iterator<Item = (&str, &str)> {
    let fields = schema.trim_start_matches("struct<");
    let fields = items(fields.strip_suffix('>').unwrap_or(fields));
    fields.into_iter().filter_map(|field| field.split_once(':')).filter(|(_, kind)| !kind.ends_with("..."))
}

/// The id of a bare column such as `k#4L`, and whether it is a `bigint`.
pub fn column(text: &str) -> Option<(u64, bool)> {
    let (_, id) = text.rsplit_once('#')?;
    let digits = id.strip_suffix('L').unwrap_or(id);
    Some((digits.parse().ok()?, digits.len() < id.len()))
}

/// How many columns an item stands for: long lists end in `... 12 more fields`.
pub fn width(item: &str) -> usize {
    const WIDEST: usize = 100_000;
    let more = item.strip_prefix("... ").and_then(|rest| rest.split(' ').next()?.parse().ok());
    more.unwrap_or(1).min(WIDEST)
}

/// The partition count in `Exchange hashpartitioning(k#7L, 200), ENSURE_REQUIREMENTS`.
pub fn partition_count(exchange: &str) -> Option<usize> {
    if exchange.contains("SinglePartition") {
        return Some(1);
    }
    let partitioning = *items(exchange).iter().find(|item| item.contains("artitioning("))?;
    partitioning.strip_suffix(')')?.rsplit([' ', '(']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_split_only_at_their_own_commas() {
        let text = "HashAggregate(keys=[a#1, if ((b#2 < 3)) 1 else 2 AS c#3], functions=[sum(f(x#4, [1,2]))])";
        assert_eq!(lists(text), [vec!["a#1", "if ((b#2 < 3)) 1 else 2 AS c#3"], vec!["sum(f(x#4, [1,2]))"]]);
        assert_eq!(items("m:map<int,array<int>>,d:decimal(15,2)"), ["m:map<int,array<int>>", "d:decimal(15,2)"]);
    }

    #[test]
    fn every_kind_of_exchange_gives_its_partition_count() {
        assert_eq!(partition_count("Exchange hashpartitioning(f(k#7L, 3), 200), true, [id=#9]"), Some(200));
        assert_eq!(partition_count("Exchange RoundRobinPartitioning(12), REPARTITION_BY_NUM"), Some(12));
        assert_eq!(partition_count("Exchange(coordinator id: 5) hashpartitioning(k#7L, 8), coordinator[x]"), Some(8));
        assert_eq!(partition_count("Exchange SinglePartition, ENSURE_REQUIREMENTS"), Some(1));
    }
}
