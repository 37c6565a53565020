//! `Accessor` reads glTF accessors in place, since many primitives may each use a little of a large
//! one. The `gltf` crate's own reader panics on bad ranges, and does not support quantized
//! positions.

use super::buffers::Buffers;
use super::document::{item, range};
use anyhow::{Context, Result, bail, ensure};
use gltf::json::accessor::sparse::Sparse;
use gltf::json::accessor::{ComponentType, GenericComponentType, IndexComponentType};
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Index};
use std::borrow::Cow;

/// Elements of `N` components, all known to lie within `bytes`.
struct Elements<'a, const N: usize> {
    bytes: Cow<'a, [u8]>,
    stride: usize,
    component: ComponentType,
}

impl<'a, const N: usize> Elements<'a, N> {
    fn new(
        view: (&'a [u8], Option<usize>),
        offset: u64,
        count: u64,
        component: ComponentType,
    ) -> Result<Self> {
        let size = N * component.size();
        let stride = view.1.unwrap_or(size);
        ensure!(
            stride >= size,
            "its elements of {size} bytes are only {stride} apart"
        );
        let length = count.checked_sub(1).map_or(0, |last| {
            last.saturating_mul(stride as u64)
                .saturating_add(size as u64)
        });
        Ok(Self {
            bytes: range(view.0, offset, length)?.into(),
            stride,
            component,
        })
    }

    fn get(&self, index: usize) -> [f64; N] {
        std::array::from_fn(|place| {
            let b = &self.bytes[index * self.stride + place * self.component.size()..];
            match self.component {
                ComponentType::I8 => b[0].cast_signed().into(),
                ComponentType::U8 => b[0].into(),
                ComponentType::I16 => i16::from_le_bytes([b[0], b[1]]).into(),
                ComponentType::U16 => u16::from_le_bytes([b[0], b[1]]).into(),
                ComponentType::U32 => u32::from_le_bytes([b[0], b[1], b[2], b[3]]).into(),
                ComponentType::F32 => f32::from_le_bytes([b[0], b[1], b[2], b[3]]).into(),
            }
        })
    }
}

/// The elements that a sparse accessor replaces.
struct Substitutes<'a, const N: usize> {
    /// In ascending order.
    indices: Vec<u32>,
    values: Elements<'a, N>,
}

impl<'a, const N: usize> Substitutes<'a, N> {
    fn new(
        buffers: &'a Buffers,
        sparse: &Sparse,
        component: ComponentType,
        within: u64,
    ) -> Result<Self> {
        let Sparse {
            count,
            indices,
            values,
            ..
        } = sparse;
        let Valid(IndexComponentType(index_type)) = indices.component_type else {
            bail!("its sparse indices are not unsigned integers");
        };
        let indices = Elements::<1>::new(
            buffers.view(indices.buffer_view)?,
            indices.byte_offset.0,
            count.0,
            index_type,
        )?;
        let values = Elements::new(
            buffers.view(values.buffer_view)?,
            values.byte_offset.0,
            count.0,
            component,
        )?;
        buffers.files.limits.bytes.claim(4 * count.0)?;
        let indices: Vec<_> = (0..count.0 as usize)
            .map(|place| indices.get(place)[0] as u32)
            .collect();
        ensure!(
            indices.iter().all(|&index| u64::from(index) < within),
            "a sparse index is out of range"
        );
        ensure!(indices.is_sorted(), "its sparse indices do not ascend");
        Ok(Self { indices, values })
    }
}

pub(super) struct Accessor<'a, const N: usize> {
    pub(super) count: u64,
    pub(super) component: ComponentType,
    /// None if the accessor has no buffer view, in which case every element is zero.
    elements: Option<Elements<'a, N>>,
    substitutes: Option<Substitutes<'a, N>>,
    /// The stored value that stands for 1, if the accessor is normalized.
    unit: Option<f64>,
}

fn unit(accessor: &json::Accessor) -> Option<f64> {
    let Valid(GenericComponentType(component)) = accessor.component_type else {
        return None;
    };
    match component {
        _ if !accessor.normalized => None,
        ComponentType::I8 => Some(i8::MAX.into()),
        ComponentType::U8 => Some(u8::MAX.into()),
        ComponentType::I16 => Some(i16::MAX.into()),
        ComponentType::U16 => Some(u16::MAX.into()),
        ComponentType::U32 | ComponentType::F32 => None,
    }
}

impl Accessor<'_, 1> {
    pub(super) fn of_indices(indices: impl Iterator<Item = u32>) -> Self {
        Self::owning(
            indices.flat_map(u32::to_le_bytes).collect(),
            ComponentType::U32,
            None,
        )
    }
}

impl<'a, const N: usize> Accessor<'a, N> {
    /// Wraps the decompressed `values` of `accessor`.
    pub(super) fn of_decoded(values: &[f32], accessor: &json::Accessor) -> Self {
        let bytes = values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        Self::owning(bytes, ComponentType::F32, unit(accessor))
    }

    fn owning(bytes: Vec<u8>, component: ComponentType, unit: Option<f64>) -> Self {
        let stride = N * component.size();
        let count = (bytes.len() / stride) as u64;
        let elements = Elements {
            bytes: bytes.into(),
            stride,
            component,
        };
        Self {
            count,
            component,
            elements: Some(elements),
            substitutes: None,
            unit,
        }
    }

    pub(super) fn open(buffers: &'a Buffers, index: Index<json::Accessor>) -> Result<Self> {
        Self::new(
            buffers,
            item(&buffers.document.accessors, index, "accessor")?,
        )
        .with_context(|| format!("accessor {index}"))
    }

    fn new(buffers: &'a Buffers, accessor: &json::Accessor) -> Result<Self> {
        let Valid(GenericComponentType(component)) = accessor.component_type else {
            bail!("its component type is unknown");
        };
        ensure!(
            matches!(accessor.type_, Valid(kind) if kind.multiplicity() == N),
            "it must have {N} components"
        );
        let count = accessor.count.0;
        let offset = accessor.byte_offset.unwrap_or_default().0;
        let elements = accessor
            .buffer_view
            .map(|view| Elements::new(buffers.view(view)?, offset, count, component));
        let substitutes = accessor
            .sparse
            .as_ref()
            .map(|sparse| Substitutes::new(buffers, sparse, component, count));
        let unit = unit(accessor);
        Ok(Self {
            count,
            component,
            elements: elements.transpose()?,
            substitutes: substitutes.transpose()?,
            unit,
        })
    }

    pub(super) fn has_data(&self) -> bool {
        self.elements.is_some() || self.substitutes.is_some()
    }

    pub(super) fn get(&self, index: u32) -> Result<[f64; N]> {
        ensure!(
            u64::from(index) < self.count,
            "index {index} is out of range: there are {} elements",
            self.count
        );
        let substitute = self
            .substitutes
            .as_ref()
            .and_then(|s| Some(s.values.get(s.indices.binary_search(&index).ok()?)));
        let stored = substitute
            .or_else(|| Some(self.elements.as_ref()?.get(index as usize)))
            .unwrap_or([0.0; N]);
        Ok(self
            .unit
            .map_or(stored, |unit| stored.map(|value| (value / unit).max(-1.0))))
    }
}
