//! The manual shows what the program prints.

#[test]
fn the_readme_and_the_manual_show_real_output() {
    trycmd::TestCases::new()
        .case("README.md")
        .case("docs/walk-through.md")
        .case("docs/troubleshooting.md")
        .case("docs/layout.md");
}
