//! Supplies the pages of a row group to the `parquet` crate, with this crate's Snappy decoder.

use std::sync::Arc;

use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::file::ParquetFile;
use crate::snappy;

pub(super) struct RowGroupPages<'a> {
    pub file: Arc<ParquetFile>,
    pub metadata: &'a ParquetMetaData,
    pub group_index: usize,
}

impl RowGroups for RowGroupPages<'_> {
    fn num_rows(&self) -> usize {
        self.metadata.row_group(self.group_index).num_rows() as usize
    }

    fn column_chunks(&self, leaf_index: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.metadata.row_group(self.group_index).column(leaf_index);
        let pages: Box<dyn PageReader> = if chunk.compression() == Compression::SNAPPY {
            let chunk =
                chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
            Box::new(SnappyPages(self.open_pages(&chunk)?))
        } else {
            Box::new(self.open_pages(chunk)?)
        };
        Ok(Box::new(SingleChunk(Some(pages))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata.row_group(self.group_index)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

impl RowGroupPages<'_> {
    fn open_pages(&self, chunk: &ColumnChunkMetaData) -> Result<SerializedPageReader<ParquetFile>> {
        SerializedPageReader::new(self.file.clone(), chunk, self.num_rows(), None)
    }
}

struct SingleChunk(Option<Box<dyn PageReader>>);

impl Iterator for SingleChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for SingleChunk {}

/// Decompresses the pages of a reader that is configured with `Compression::UNCOMPRESSED`.
struct SnappyPages(SerializedPageReader<ParquetFile>);

fn decompress_page(mut page: Page) -> Result<Page> {
    let (buffer, level_bytes) = match &mut page {
        Page::DataPageV2 { is_compressed: false, .. } => return Ok(page),
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
        }
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
    };
    let (levels, compressed) = buffer.split_at_checked(level_bytes).ok_or_else(|| {
        ParquetError::General(format!("{level_bytes} bytes of levels exceed their page"))
    })?;
    if !compressed.is_empty() {
        *buffer = snappy::decompress(levels, compressed).map_err(ParquetError::External)?;
    }
    Ok(page)
}

impl Iterator for SnappyPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for SnappyPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.0.get_next_page()?.map(decompress_page).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }

    fn supports_deferred_dictionary(&self) -> bool {
        self.0.supports_deferred_dictionary()
    }

    fn take_deferred_dictionary(&mut self) -> Result<Option<Page>> {
        self.0.take_deferred_dictionary()?.map(decompress_page).transpose()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.0.at_record_boundary()
    }
}
