//! What the text of an expression says of its value. Plans print no types but `bigint`'s.

use super::{text, types::Type};

/// Real expressions nest a few deep.
const DEEPEST: u32 = 24;
const COMPARISONS: [&str; 10] = ["=", "<", ">", "<=", ">=", "<=>", "AND", "OR", "IN", "INSET"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// Of the type and the size of this column.
    Like(u64),
    Of(Type),
    /// A string of so many bytes at most.
    Text(usize),
}

const UNKNOWN: Value = Value::Of(Type::Unknown);

/// Reads expressions over columns of known types.
pub struct Reader<F>(pub F);

impl<F: Fn(u64) -> Type> Reader<F> {
    pub fn value(&self, expression: &str) -> Value {
        self.read(expression, DEEPEST)
    }

    pub fn type_of(&self, value: Value) -> Type {
        match value {
            Value::Like(id) => self.0(id),
            Value::Of(kind) => kind,
            Value::Text(_) => Type::Variable,
        }
    }

    fn read(&self, expression: &str, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return UNKNOWN };
        let words = text::words(expression);
        match words[..] {
            [word] => self.word(word, depth),
            ["if", _, then, "else", otherwise] => self.first_known([then, otherwise], depth),
            ["CASE", ..] => {
                let branches = words.windows(2).filter(|pair| matches!(pair[0], "THEN" | "ELSE"));
                self.first_known(branches.map(|pair| pair[1]), depth)
            }
            [call, window] if window.starts_with("windowspecdefinition(") => self.word(call, depth),
            [left, operator @ ("+" | "-" | "*" | "/" | "%"), right] => {
                let [left, right] = [left, right].map(|side| self.operand(side, depth));
                Value::Of(Type::of_arithmetic(left, operator, right))
            }
            ["NOT", ..] => Value::Of(Type::Short),
            [_, operator, ..] if COMPARISONS.contains(&operator) => Value::Of(Type::Short),
            _ => literal(expression),
        }
    }

    /// A number beside a decimal is printed as it was written, and counts as a decimal of its digits.
    fn operand(&self, word: &str, depth: u32) -> Type {
        let (whole, fraction) = word.trim_start_matches('-').split_once('.').unwrap_or((word, ""));
        match word.parse::<f64>() {
            Ok(_) => Type::decimal((whole.len() + fraction.len()) as u32, fraction.len() as u32),
            Err(_) => self.type_of(self.word(word, depth)),
        }
    }

    fn first_known<'t>(&self, choices: impl IntoIterator<Item = &'t str>, depth: u32) -> Value {
        // A number or a null says less than a column does.
        let (plain, others): (Vec<_>, Vec<_>) = choices.into_iter().partition(|choice| !choice.contains('#'));
        let mut values = others.into_iter().chain(plain).map(|choice| self.read(choice, depth));
        values.find(|value| self.type_of(*value) != Type::Unknown).unwrap_or(UNKNOWN)
    }

    fn word(&self, word: &str, depth: u32) -> Value {
        if let Some((id, is_long)) = text::column(word) {
            // An aggregate's result is named after its call: `sum(price#7)#12`.
            let call = word.rsplit_once('#').map(|(name, _)| name).filter(|name| name.ends_with(')'));
            return match call {
                _ if is_long => Value::Of(Type::Long),
                Some(call) if self.0(id) == Type::Unknown => self.read(call, depth),
                _ => Value::Like(id),
            };
        }
        match word.strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some(("", inner)) => self.read(inner, depth),
            Some((function, arguments)) => self.call(function, arguments, depth),
            None => literal(word),
        }
    }

    fn call(&self, function: &str, arguments: &str, depth: u32) -> Value {
        let items = text::items(arguments);
        let first = || self.first_known(items.first().map(|item| item.trim_start_matches("distinct ")), depth);
        let number = |index: usize| items.get(index).and_then(|item| item.parse::<u32>().ok());
        let function = function.trim_start_matches("partial_").trim_start_matches("merge_");
        Value::Of(match function.to_lowercase().as_str() {
            "cast" | "ansi_cast" | "try_cast" => {
                arguments.rsplit_once(" as ").map_or(Type::Unknown, |(_, name)| Type::named(name))
            }
            "makedecimal" => number(1).zip(number(2)).map_or(Type::Unknown, |(all, after)| Type::decimal(all, after)),
            "checkoverflow" => match items.get(1).and_then(|kind| kind.strip_prefix("DecimalType")) {
                Some(digits) => Type::named(&format!("decimal{digits}")),
                None => Type::Unknown,
            },
            "sum" => self.type_of(first()).with_digits(10, 0),
            "avg" => self.type_of(first()).with_digits(4, 4),
            "coalesce" | "greatest" | "least" => return self.first_known(items, depth),
            "min"
            | "max"
            | "first"
            | "last"
            | "any_value"
            | "max_by"
            | "min_by"
            | "lag"
            | "lead"
            | "nth_value"
            | "abs"
            | "round"
            | "upper"
            | "lower"
            | "trim"
            | "empty2null"
            | "promote_precision"
            | "knownnotnull"
            | "knownfloatingpointnormalized"
            | "normalizenanandzero" => return first(),
            "substr" | "substring" => return number(2).map_or(Value::Of(Type::Variable), |n| Value::Text(n as usize)),
            "md5" => return Value::Text(32),
            "year" | "month" | "dayofmonth" | "hour" | "hash" | "length" | "size" | "datediff" | "row_number"
            | "rank" | "dense_rank" | "ntile" => Type::Int,
            "to_date" | "date_add" | "isnull" | "isnotnull" => Type::Short,
            "count" | "unscaledvalue" | "xxhash64" => Type::Long,
            "rand" | "randn" | "stddev" | "stddev_samp" | "stddev_pop" | "var_samp" | "var_pop" | "corr" | "sqrt"
            | "power" | "ln" | "exp" | "percent_rank" | "date_trunc" => Type::Fixed,
            "concat" | "concat_ws" | "lpad" | "rpad" | "hex" | "repeat" | "sha2" | "array" | "split" | "struct"
            | "named_struct" | "to_json" | "get_json_object" | "regexp_replace" | "regexp_extract" | "date_format"
            | "collect_list" | "collect_set" => Type::Variable,
            _ => Type::Unknown,
        })
    }
}

/// Plans print strings without quotes, and a `BoundReference` as `input[0, int, false]`.
fn literal(text: &str) -> Value {
    match text.strip_prefix("input[").and_then(|reference| reference.split(", ").nth(1)) {
        Some(kind) if text.ends_with(']') => Value::Of(Type::named(kind)),
        _ if text == "null" || text.contains(['#', '(', '[']) => UNKNOWN,
        _ if text.parse::<f64>().is_ok() || matches!(text, "true" | "false") => Value::Of(Type::Fixed),
        _ => Value::Text(text.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Column 1 is a `decimal(7,2)`, 2 a `decimal(15,2)` and 3 a string.
    fn value(expression: &str) -> Value {
        let types = [Type::Unknown, Type::decimal(7, 2), Type::decimal(15, 2), Type::Variable];
        Reader(|id| types.get(id as usize).copied().unwrap_or_default()).value(expression)
    }

    #[test]
    fn decimals_get_the_digits_that_spark_gives_them() {
        for (expression, precision, scale) in [
            ("(p#2 * (1 - d#2))", 32, 4),
            ("sum(p#2)#9", 25, 2),
            ("MakeDecimal(sum(UnscaledValue(c#1))#9L,17,2)", 17, 2),
            ("cast((avg(UnscaledValue(c#1))#9 / 100.0) as decimal(11,6))", 11, 6),
            ("avg(p#2) windowspecdefinition(k#3, specifiedwindowframe(RowFrame, a$(), b$()))", 19, 6),
            ("(c#1 / c#1)", 17, 10),
        ] {
            assert_eq!(value(expression), Value::Of(Type::decimal(precision, scale)), "{expression}");
        }
    }

    #[test]
    fn a_choice_is_like_its_column_and_a_literal_has_its_length() {
        assert_eq!(value("CASE WHEN (c#1 > 0.00) THEN null ELSE s#3 END"), Value::Like(3));
        assert_eq!(value("coalesce(c#1, 0.00)"), Value::Like(1));
        assert_eq!(value("store channel"), Value::Text(13));
        assert_eq!(value("mine(s#3)"), UNKNOWN);
    }

    #[test]
    fn a_part_of_an_object_is_no_string() {
        assert_eq!(value("input[0, int, false]"), Value::Of(Type::Int));
        assert_eq!(value("input[0, scala.Tuple2, true]._1"), UNKNOWN);
    }
}
