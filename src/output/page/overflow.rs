//! The line that ends a list which was cut short.

use maud::{Markup, html};

use crate::model::words;

pub fn left_out(total: usize, shown: usize, noun: &str) -> Markup {
    html! {
        @if total > shown {
            p.more { (words::count(total - shown, noun)) " not shown. Search, or read the JSON." }
        }
    }
}
