// SPDX-License-Identifier: MIT OR Apache-2.0

//! The class and the method in the names that JVMs write.

use oprofile_demangle::java_method;

#[test]
fn each_way_to_name_a_method_gives_the_same() {
    for (name, expected) in [
        (
            "void java.lang.String.foo(int, byte[])",
            "java.lang.String.foo",
        ),
        ("Ljava/lang/String;foo(I)V", "java.lang.String.foo"),
        ("Ljava/lang/String;foo(I)V~2", "java.lang.String.foo"),
        ("Ljava/lang/String;::foo", "java.lang.String.foo"),
        (
            "Ljava/lang/String;::foo(Ljava/util/List;)V",
            "java.lang.String.foo",
        ),
        ("shop.Cart[][] Main.lambda$run$0()", "Main.lambda$run$0"),
        (
            "Long shop.Cart$Item.<init>(shop.Cart)",
            "shop.Cart$Item.<init>",
        ),
        ("Lshop/Caf\u{e9};::total-impl", "shop.Caf\u{e9}.total-impl"),
        (
            "void shop.Cart$$Lambda/0x00007f0c01001234.run()",
            "shop.Cart$$Lambda.run",
        ),
        (
            "void shop.Cart$$Lambda$7/1831932724.run()",
            "shop.Cart$$Lambda$7.run",
        ),
        (
            "Lshop/Cart$$Lambda$7.0x0000000800c03000;run()V",
            "shop.Cart$$Lambda$7.run",
        ),
        (
            "Lshop/Cart$$Lambda$7/0x0000000800c03000;::run",
            "shop.Cart$$Lambda$7.run",
        ),
    ] {
        assert_eq!(
            java_method(name.as_bytes()),
            Some(expected.into()),
            "{name}"
        );
    }
}

#[test]
fn other_names_give_none() {
    for name in [
        "",
        "Interpreter",
        "StubRoutines (1)",
        "I2C/C2I adapters(0xbb)",
        "vtable chunks",
        "void pay(int)",
        "void shop::Cart::pay(int)",
        "void pay<1.5>(int)",
        "Cart::pay(int) [clone .cold]",
        "LazyCompile:*pay shop.js:1:2",
        "JS:~Cart.pay /srv/shop.js:1:2",
        "RegExp:a b.c(d)",
        "py::Cart.pay:/srv/shop.py",
        "Lshop/Cart;",
        "Lshop/Cart;pay",
        "Lshop/Cart;pay(Q)V",
        "L;::pay",
    ] {
        assert_eq!(java_method(name.as_bytes()), None, "{name}");
    }
    assert_eq!(java_method(b"La/\xff;::b"), None);
}
