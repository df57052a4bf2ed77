//! Hints for names that are misspelt.

const MAX_LISTED: usize = 8;
const MAX_SUGGESTED: usize = 3;

/// The end of a message about the unknown `name`: the near names, or else the ones that exist.
pub fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known: Vec<&str> = known.into_iter().collect();
    known.sort_unstable();
    known.dedup();
    if let Some(question) = did_you_mean(name, known.iter().copied()) {
        return question;
    }
    let listed = quoted(known.iter().copied().take(MAX_LISTED), ", ");
    match known.len() {
        0 => "it has none".to_owned(),
        1..=MAX_LISTED => format!("it has {listed}"),
        count => format!("it has {listed} and {} more", count - MAX_LISTED),
    }
}

/// A question that offers the known names near to `name`, if there are any.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let lower_name = name.to_lowercase();
    let mut near: Vec<(usize, &str)> = known
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&lower_name, &lower);
            let is_part = name.len() >= 3 && lower.contains(&lower_name);
            (is_part || distance <= (name.len() + 1) / 3).then_some((distance, candidate))
        })
        .collect();
    near.sort_unstable();
    let names = near.iter().take(MAX_SUGGESTED).map(|&(_, name)| name);
    (!near.is_empty()).then(|| format!("did you mean {}?", quoted(names, " or ")))
}

/// The names in backticks, joined.
pub fn quoted<'a>(names: impl IntoIterator<Item = &'a str>, separator: &str) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_names_come_first_and_far_ones_are_listed() {
        let known = ["scale", "ops::add", "matmul_f32"];
        assert_eq!(hint("sacle", known), "did you mean `scale`?");
        assert_eq!(hint("add", known), "did you mean `ops::add`?");
        assert_eq!(hint("MatMul", known), "did you mean `matmul_f32`?");
        assert_eq!(hint("q", known), "it has `matmul_f32`, `ops::add`, `scale`");
        assert_eq!(hint("q", []), "it has none");
    }
}
