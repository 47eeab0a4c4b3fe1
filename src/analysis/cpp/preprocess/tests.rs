use bumpalo::Bump;
use rstest::rstest;
use ruff_text_size::{TextRange, TextSize};

use super::{Directives, Macros, Preference, Role, Source, SourceId, preprocess};

fn tokens(text: &str, preference: Preference) -> String {
    let arena = Bump::new();
    let directives = Directives::scan(text);
    let source = Source {
        text,
        directives: &directives,
        role: Role::Main,
    };
    let macros = Macros::new(&arena, source);
    let whole = TextRange::up_to(TextSize::of(text));
    let tokens = preprocess(&macros, SourceId::MAIN, whole, preference).tokens;
    let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
    texts.join(" ")
}

#[rstest]
#[case::nested("#define A 1\n#define F(x) x + A\nF(F(2))", "2 + 1 + 1")]
#[case::recursive("#define f(x) f(x, 0)\nf(f(1))", "f ( f ( 1 , 0 ) , 0 )")]
#[case::pasted("#define F(a, b) a##b #a\nF(x, 2)", "x2 \"x\"")]
#[case::variadic(
    "#define F(a, ...) g(a, ##__VA_ARGS__)\nF(1) F(1, 2)",
    "g ( 1 ) g ( 1 , 2 )"
)]
#[case::names_another("#define F(x) x\n#define G F\nG(1)", "1")]
#[case::redefined("#define A 1\nA\n#undef A\nA\n#define A 2\nA", "1 A 2")]
#[case::given_statements("#define F(x) x x\nF({ a; })", "F ( { a ; } )")]
#[case::decided(
    "#define A 2\n#if A > 2 && B\na;\n#elif defined(A) || B\nb;\n#else\nc;\n#endif",
    "b ;"
)]
#[case::undecided("#if B\na;\n#else\nb;\n#endif", "#if a ; #else b ; #endif")]
#[case::own_arm(
    "#if B\n#define N 1\nN;\n#else\n#define N 2\nN;\n#endif\nN",
    "#if 1 ; #else 2 ; #endif N"
)]
#[case::overridable("#ifndef N\n#define N 0\n#endif\n#if N\nN;\n#endif", "#if 0 ; #endif")]
#[case::annotation(
    "#if B\n#define D\n#else\n#define D __device__\n#endif\nD",
    "__device__"
)]
#[case::keyword("#if B\n#define constexpr\n#endif\nconstexpr", "constexpr")]
fn gives(#[case] text: &str, #[case] expected: &str) {
    assert_eq!(tokens(text, Preference::First), expected);
}

#[test]
fn arms_inside_a_statement_are_read_one_at_a_time() {
    let text = "f(\n#if B\n1\n#else\n2\n#endif\n);";
    assert_eq!(tokens(text, Preference::First), "f ( 1 ) ;");
    assert_eq!(tokens(text, Preference::Last), "f ( 2 ) ;");
}

#[test]
fn a_macro_that_doubles_at_each_level_is_left_alone() {
    let levels: Vec<_> = (1..60)
        .map(|level| format!("#define M{level} M{0} M{0}\n", level - 1))
        .collect();
    assert_eq!(tokens(&(levels.concat() + "M59"), Preference::First), "M59");
}
