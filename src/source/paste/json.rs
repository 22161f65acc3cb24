//! Decoding part of a JSON document as it streams past.

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Hands over the items of a list one at a time, as JSON, so that the list can be of any length.
pub struct EachItem<F>(pub F);

impl<'de, F: FnMut(&str)> DeserializeSeed<'de> for EachItem<F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, F: FnMut(&str)> Visitor<'de> for EachItem<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of objects")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            self.0(item.get());
        }
        Ok(())
    }
}

/// Decodes the entry whose key has just been read, as if it were a whole map.
pub fn single_entry<'de, T: Deserialize<'de>, A: MapAccess<'de>>(
    key: &str,
    map: &mut A,
) -> Result<T, A::Error> {
    struct Single<'a, A>(Option<&'a str>, &'a mut A);

    impl<'de, A: MapAccess<'de>> MapAccess<'de> for Single<'_, A> {
        type Error = A::Error;

        fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
            self.0.take().map(|key| seed.deserialize(StrDeserializer::new(key))).transpose()
        }

        fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
            self.1.next_value_seed(seed)
        }
    }

    T::deserialize(MapAccessDeserializer::new(Single(Some(key), map)))
}
