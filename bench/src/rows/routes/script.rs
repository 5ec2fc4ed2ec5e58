//! Reads `routes.txt`, whose head describes its form.

pub(super) const ROUTES: &str = include_str!("routes.txt");

#[derive(Debug, PartialEq)]
pub(super) struct Step {
    /// The place of its area among the row's figures.
    pub area: usize,
    pub verb: String,
    pub target: String,
    pub body: String,
    pub expected: String,
}

pub(super) fn parse(script: &str) -> Vec<Step> {
    let areas = script.split("\n== ").skip(1).enumerate();
    let mut steps = Vec::new();
    for (area, paragraph) in areas.flat_map(|(area, text)| text.split("\n\n").skip(1).map(move |text| (area, text))) {
        let (variants, lines) =
            paragraph.strip_prefix("for ~ in ").and_then(|rest| rest.split_once('\n')).unwrap_or(("~", paragraph));
        for variant in variants.split(' ') {
            steps.extend(lines.lines().map(|line| step(area, &line.replace('~', variant))));
        }
    }
    steps
}

fn step(area: usize, line: &str) -> Step {
    let (request, expected) = line.split_once(" => ").unwrap_or((line, ""));
    let mut words = request.splitn(3, ' ').map(str::to_owned);
    let [verb, target, body] = std::array::from_fn(|_| words.next().unwrap_or_default());
    Step { area, verb, target, body, expected: expected.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_is_repeated_whole_for_each_variant() {
        let steps = parse("head\n\n== One\n\nGET /a => 1\n\n== Two\n\nfor ~ in x y\nPUT /~ {a b} => ok\nDELETE /~\n");
        let read = steps.iter().map(|step| (step.area, &*step.verb, &*step.target, &*step.body, &*step.expected));
        let (put, delete) = (|target| (1, "PUT", target, "{a b}", "ok"), |target| (1, "DELETE", target, "", ""));
        assert_eq!(Vec::from_iter(read), [(0, "GET", "/a", "", "1"), put("/x"), delete("/x"), put("/y"), delete("/y")]);
    }

    #[test]
    fn the_row_has_a_figure_for_each_area() {
        let figures = crate::rows::select(&["routes".into()])[0].columns().count();
        assert_eq!(parse(ROUTES).last().unwrap().area + 1, figures);
    }
}
