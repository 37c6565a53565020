//! The Godot extension, which registers the classes `ThrongClient`, `ThrongLevel` and `ThrongPose`.

mod client;
mod convert;
mod instances;
mod level;
mod pose;

use godot::prelude::*;

struct Throng;

#[gdextension]
unsafe impl ExtensionLibrary for Throng {}
