//! The part of a log's free text that is worth keeping, and the part that is safe to show.

/// The start of a message or name, which is all that anyone reads.
pub fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(400)]
}

/// A call site as `count at etl.py:12`, without folders. Text of any other form gives nothing.
pub fn plain_call_site(text: &str) -> Option<String> {
    let (action, place) = text.split_once(" at ")?;
    let (path, line) = place.rsplit_once(':')?;
    let file = path.rsplit(['/', '\\']).next()?;
    let is_plain = is_name(action) && (is_name(file) || file.starts_with('<')) && line.parse::<i32>().is_ok();
    // Adaptive execution and broadcasts submit stages from thread pools, whose frames tell a user nothing.
    let is_pool = ["CompletableFuture.java", "FutureTask.java", "ThreadPoolExecutor.java"].contains(&file);
    (is_plain && !is_pool).then(|| format!("{action} at {file}:{line}"))
}

/// Whether `text` could name a method, a class or a source file.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_$.-<>".contains(c))
}
