// SPDX-License-Identifier: MIT OR Apache-2.0

//! Numbers in the forms that OProfile prints, which scripts read by column.

/// A percentage in seven characters.
pub fn percent(value: f64) -> String {
    let mut text = if value == 0.0 {
        "0".into()
    } else if value.abs() > 0.001 {
        format!("{value:.4}")
    } else {
        let text = format!("{value:.1e}");
        let (mantissa, exponent) = text.split_once("e-").unwrap_or((&text, ""));
        format!("{mantissa}e-{exponent:0>2}")
    };
    if text.starts_with("100.") {
        text.pop();
    }
    format!("{text:>7}")
}

/// A change in per cent, with its sign.
pub fn signed_percent(value: f64) -> String {
    match value {
        0.001.. => format!("{value:+.4}"),
        _ if value > 0.0 => format!("+{}", percent(value)),
        _ => percent(value),
    }
}

/// A number with at most six significant digits, and no zeros at the end of its fraction.
pub fn rounded(value: f64) -> String {
    let rounded = format!("{value:.5e}").parse().unwrap_or(value);
    rounded.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn percentages_have_oprofiles_forms() {
        let shown = [0.0, 0.0005, 0.001, 0.0011, 9.99996, 99.99996, 100.0].map(percent);
        assert_eq!(
            shown,
            ["      0", "5.0e-04", "1.0e-03", " 0.0011", "10.0000", "100.000", "100.000"]
        );
        let shown = [0.0, 0.0005, 1.5, -1.5, -100.0].map(signed_percent);
        assert_eq!(
            shown,
            ["      0", "+5.0e-04", "+1.5000", "-1.5000", "-100.0000"]
        );
    }

    proptest! {
            #[test]
            fn a_share_has_seven_characters_and_reads_back(part in 1..=u32::MAX, rest: u32) {
                let share = f64::from(part) / (f64::from(part) + f64::from(rest)) * 100.0;
                let text = percent(share);
                prop_assert_eq!(text.len(), 7);
                prop_assert!((text.trim().parse::<f64>().unwrap() - share).abs() <= 0.000_051);
            }
    }
}
