use bumpalo::Bump;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;

use crate::analysis::cpp::syntax::{Grammar, Items, Lexer, Node, StmtKind, parse_items};

fn parse<'a>(arena: &'a Bump, text: &'a str) -> Option<Items<'a>> {
    let tokens: Vec<_> = Lexer::new(text).collect();
    parse_items(
        arena,
        arena.alloc_slice_copy(&tokens),
        Grammar::default(),
        None,
    )
}

/// The text of each statement of a body that does not parse.
fn unread(statements: &str) -> Vec<String> {
    let arena = Bump::new();
    let text = format!("void f() {{ {statements} }}");
    let items = parse(&arena, &text).unwrap();
    let mut unread = Vec::new();
    Node::Statement(items.functions[0].body.as_ref().unwrap()).walk(&mut |node| {
        if let Node::Statement(statement) = node
            && matches!(statement.kind, StmtKind::Unread(_))
        {
            unread.push(text[statement.range].to_owned());
        }
    });
    unread
}

#[rstest]
#[case("std::vector<std::pair<int, T>> v{{1, a}, {2, b}};")]
#[case("typename K::template Scan<4>(x).template run<int>();")]
#[case("if (i < n && j > (m)) x = a < b ? (T)c : (float*)&d;")]
#[case("auto [a, b] = f(); for (auto& v : all) g(v);")]
#[case("k<T, N><<<grid, dim3(1, 2), 0, stream>>>(x, rest...);")]
#[case("k << <1, 2>> >(x);")]
#[case("run([=] __device__(int i) mutable -> void { x[i]++; });")]
#[case("UNROLL for (;;) {} EACH(i, n) { x[i] = 0; } CHECK(x) y = 1;")]
#[case("DISPATCH(type, T, { k<T>(x); });")]
#[case("struct Box { T cell[64]; }; __shared__ __align__(16) Box box;")]
#[case("float (*rows)[4] = (float (*)[4])p; y = __builtin_bit_cast(unsigned int, x);")]
#[case("switch (n) { case A::b: default: break; } done: goto done;")]
fn reads_all_of(#[case] statements: &str) {
    assert_eq!(unread(statements), [""; 0]);
}

#[test]
fn what_does_not_parse_costs_only_its_statement() {
    assert_eq!(unread("a(); if (x) { b = @ 1; c(); } d();"), ["b = @ 1;"]);
}

#[rstest]
#[case(
    "template <class T, int N = 2> __global__ void __launch_bounds__(N) k(T x) {}",
    "k"
)]
#[case(
    "namespace a::b { struct S : Base<int> { S() : n{1}, m(2) {} }; }",
    "S"
)]
#[case(
    "struct S { T& operator[](int i) const noexcept { return x; } };",
    "operator[]"
)]
#[case("BEGIN_NAMESPACE API_MACRO(1) auto f() -> decltype(x) {}", "f")]
#[case("extern \"C\" { int f(void); }", "f")]
fn finds_the_function(#[case] text: &str, #[case] name: &str) {
    let arena = Bump::new();
    let items = parse(&arena, text).unwrap();
    let names: Vec<_> = items.functions.iter().map(|it| it.name.last).collect();
    assert_eq!(names, [name]);
}

const PIECES: &str = "( ) [ ] { } < > >> <<< >>> ; , : :: = * & ? ... . x T 1 if else for do while \
    switch case return struct enum template using namespace operator new sizeof int auto const";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nonsense_in_one_function_leaves_the_one_before(
        words in prop::collection::vec(prop::sample::select(PIECES.split(' ').collect::<Vec<_>>()), 0..40)
    ) {
        let arena = Bump::new();
        let text = format!("void first() {{}} void second() {{ {} }}", words.join(" "));
        prop_assert_eq!(parse(&arena, &text).unwrap().functions[0].name.text, "first");
    }
}
