//! Damage to real inputs, which reaches far deeper into a parser than random bytes do.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

/// Clears a terminal, rings it, and overwrites its line.
pub const CONTROLS: &str = "x\x1b[2J\x07\r\u{9b}\0y";

const NUMBERS: [&str; 9] = [
    "0",
    "-1",
    "2147483648",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e308",
    "999999999999999999999999999999999999999999",
];
const SCRAPS: [&str; 14] = [CONTROLS, "\n", " ", "é", "😀", "]", "[", "(", ")", "\"", ":", ",", "/", "\t"];

#[derive(Clone, Debug)]
pub enum TextEdit {
    Insert(Index, &'static str),
    Overwrite(Index, u8),
    Delete(Index, usize),
    CutLine(Index),
    /// Of the next number.
    Replace(Index, &'static str),
}

pub fn text_edits(most: usize) -> impl Strategy<Value = Vec<TextEdit>> {
    let at = any::<Index>;
    let edit = prop_oneof![
        (at(), select(&SCRAPS[..])).prop_map(|(at, scrap)| TextEdit::Insert(at, scrap)),
        (at(), any::<u8>()).prop_map(|(at, byte)| TextEdit::Overwrite(at, byte)),
        (at(), 1..40usize).prop_map(|(at, length)| TextEdit::Delete(at, length)),
        at().prop_map(TextEdit::CutLine),
        (at(), select(&NUMBERS[..])).prop_map(|(at, number)| TextEdit::Replace(at, number)),
    ];
    vec(edit, 0..=most)
}

pub fn text(original: &[u8], edits: &[TextEdit]) -> Vec<u8> {
    let mut text = original.to_vec();
    for edit in edits {
        let place = |at: &Index| at.index(text.len() + 1);
        let next = |from: usize, wanted: fn(&u8) -> bool| {
            text[from..].iter().position(wanted).map_or(text.len(), |ahead| from + ahead)
        };
        let (range, new) = match edit {
            TextEdit::Insert(at, scrap) => (place(at)..place(at), scrap.as_bytes()),
            TextEdit::Overwrite(at, byte) => (place(at)..text.len().min(place(at) + 1), &[*byte][..]),
            TextEdit::Delete(at, length) => (place(at)..text.len().min(place(at) + length), &[][..]),
            TextEdit::CutLine(at) => (place(at)..next(place(at), |byte| *byte == b'\n'), &[][..]),
            TextEdit::Replace(at, number) => {
                let start = next(place(at), u8::is_ascii_digit);
                (start..next(start, |byte| !byte.is_ascii_digit()), number.as_bytes())
            }
        };
        text.splice(range, new.iter().copied());
    }
    text
}

/// Sets one field wherever it occurs, or in one place. Sums overflow only when many parts are large.
#[derive(Clone, Debug)]
pub struct FieldEdit {
    field: Index,
    only: Option<Index>,
    value: Value,
}

pub fn field_edits() -> impl Strategy<Value = Vec<FieldEdit>> {
    let numbers: Vec<Value> = NUMBERS.iter().map(|number| serde_json::from_str(number).unwrap()).collect();
    let mut texts = NUMBERS.map(Value::from).to_vec();
    texts.extend(
        [
            "",
            "NaN",
            "8Ei",
            "1e30",
            "[0-18446744073709551615]",
            "[9-1]",
            "9999-12-30T00:00:00Z",
            "0000-01-01T00:00:00Z",
        ]
        .map(Value::from),
    );
    let others = vec![Value::Null, json!(true), json!(0.0001), json!([]), json!({}), json!([null])];
    let value = prop_oneof![4 => select(numbers), 3 => select(texts), 2 => select(others), 1 => Just(json!(CONTROLS))];
    let edit = (any::<Index>(), any::<Option<Index>>(), value);
    vec(edit.prop_map(|(field, only, value)| FieldEdit { field, only, value }), 1..6)
}

/// One document to a line.
pub fn documents(original: &[Value], edits: &[FieldEdit]) -> Vec<u8> {
    let mut all = Value::from(original);
    for edit in edits {
        let mut places = Vec::new();
        collect(&all, "", "", &mut places);
        let mut fields: Vec<_> = places.iter().map(|place| &place.0).collect();
        fields.sort();
        fields.dedup();
        let field = *edit.field.get(&fields);
        let mut chosen: Vec<_> = places.iter().filter(|place| place.0 == *field).collect();
        if let Some(only) = edit.only {
            chosen = vec![*only.get(&chosen)];
        }
        for (_, pointer) in chosen {
            // It is gone if a field of the same name around it has just been set.
            all.pointer_mut(pointer).into_iter().for_each(|value| *value = edit.value.clone());
        }
    }
    all.as_array().unwrap().iter().flat_map(|document| format!("{document}\n").into_bytes()).collect()
}

/// Each field's name and JSON pointer.
fn collect(value: &Value, pointer: &str, name: &str, places: &mut Vec<(String, String)>) {
    places.extend((!name.is_empty()).then(|| (name.into(), pointer.into())));
    for (key, field) in value.as_object().into_iter().flatten() {
        collect(field, &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), key, places);
    }
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        collect(item, &format!("{pointer}/{at}"), "", places);
    }
}
