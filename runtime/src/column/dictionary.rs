//! Evaluates dictionary columns by matching each dictionary value once.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::types::ArrowPrimitiveType;
use arrow_array::{AnyDictionaryArray, Array, ArrayRef, PrimitiveArray, downcast_integer_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer};

use super::corrupt;
use crate::Result;

/// The results of each pattern group.
type ValueResults = Arc<[DictionaryResults]>;

/// Caches the results for the most recent dictionary, which the next batch is likely to share.
///
/// The cache compares buffer addresses. It retains the values array so that no other array can be
/// allocated at the same addresses.
#[derive(Default)]
pub(crate) struct DictionaryCache(Mutex<Option<(ArrayRef, ValueResults)>>);

impl DictionaryCache {
    /// Returns one bitmap of rows for each bitmap of dictionary values that `evaluate_values`
    /// returns. The bit of a null key is 0.
    ///
    /// `evaluate_values` must compute the same function in every call on this cache.
    pub fn evaluate_rows(
        &self,
        dictionary: &dyn AnyDictionaryArray,
        evaluate_values: impl FnOnce(&ArrayRef) -> Result<Vec<BooleanBuffer>>,
    ) -> Result<Vec<BooleanBuffer>> {
        let keys = dictionary.keys();
        let results = self.get_or_evaluate(dictionary.values(), evaluate_values)?;
        downcast_integer_array!(
            keys => results.iter().map(|results| results.gather(keys)).collect(),
            key_type => unreachable!("dictionary keys must be integers, not {key_type}")
        )
    }

    fn get_or_evaluate(
        &self,
        values: &ArrayRef,
        evaluate_values: impl FnOnce(&ArrayRef) -> Result<Vec<BooleanBuffer>>,
    ) -> Result<ValueResults> {
        let lock_entry = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((cached_values, results)) = &*lock_entry()
            && (Arc::ptr_eq(cached_values, values)
                || cached_values.to_data().ptr_eq(&values.to_data()))
        {
            return Ok(results.clone());
        }
        let results: ValueResults =
            evaluate_values(values)?.into_iter().map(DictionaryResults::from).collect();
        *lock_entry() = Some((values.clone(), results.clone()));
        Ok(results)
    }
}

/// Whether each value of a dictionary matches, as one byte per value for fast lookups.
pub struct DictionaryResults(Vec<u8>);

impl From<BooleanBuffer> for DictionaryResults {
    fn from(bitmap: BooleanBuffer) -> Self {
        let mut bytes = vec![0; bitmap.len()];
        bitmap.set_indices().for_each(|index| bytes[index] = 1);
        Self(bytes)
    }
}

impl DictionaryResults {
    /// Returns a bitmap with the result of each of `keys`, which is 0 for a null key.
    ///
    /// # Errors
    ///
    /// [`Error::CorruptData`](crate::Error::CorruptData) if a key is out of range.
    pub fn gather<K: ArrowPrimitiveType>(&self, keys: &PrimitiveArray<K>) -> Result<BooleanBuffer> {
        let value_results = &self.0[..];
        let get_result =
            |key: &K::Native| value_results.get(key.as_usize()).map(|&result| u64::from(result));
        // The slow path, for the last word and for words with an out-of-range key, which may be null.
        let gather_checked_word = |first_row: usize| {
            let mut rows = (first_row..keys.len().min(first_row + 64)).rev();
            rows.try_fold(0, |word, row| match get_result(&keys.value(row)) {
                None if keys.is_valid(row) => {
                    Err(corrupt::invalid_key_error(row, keys.value(row), value_results.len()))
                }
                result => Ok(2 * word + result.unwrap_or(0)),
            })
        };
        let mut words = Vec::with_capacity(keys.len().div_ceil(64));
        for chunk in keys.values().as_chunks::<64>().0 {
            let word = chunk.as_chunks::<8>().0.iter().rev().try_fold(0, |word, keys| {
                let byte =
                    keys.iter().rev().try_fold(0, |byte, key| Some(2 * byte + get_result(key)?));
                Some(word << 8 | byte?)
            });
            words.push(word.map_or_else(|| gather_checked_word(64 * words.len()), Ok)?);
        }
        if 64 * words.len() < keys.len() {
            words.push(gather_checked_word(64 * words.len())?);
        }
        let bitmap = BooleanBuffer::new(Buffer::from_vec(words), 0, keys.len());
        Ok(keys.nulls().map_or_else(|| bitmap.clone(), |nulls| &bitmap & nulls.inner()))
    }
}
