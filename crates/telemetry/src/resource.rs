//! Builds the OpenTelemetry resource, whose attributes say which process sent a span or metric.

use crate::environment;
use opentelemetry::KeyValue;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::{
    EnvResourceDetector, ResourceDetector, TelemetryResourceDetector,
};
use percent_encoding::percent_decode_str;

/// `OTEL_SERVICE_NAME` beats `OTEL_RESOURCE_ATTRIBUTES`, which beats what the process knows of
/// itself.
pub(crate) fn resource(service: &'static str) -> Resource {
    let own = [
        KeyValue::new("service.name", service),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new(
            "service.instance.id",
            format!("{:08x}", throng_runtime::usage().process),
        ),
    ];
    let mut resource = Resource::builder_empty()
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_attributes(own);
    // `OTEL_RESOURCE_ATTRIBUTES` is percent-encoded, and the library does not decode it.
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    for (key, value) in &EnvResourceDetector::new().detect() {
        resource =
            resource.with_attribute(KeyValue::new(decode(key.as_str()), decode(&value.as_str())));
    }
    if let Some(name) = environment::variable("OTEL_SERVICE_NAME") {
        resource = resource.with_service_name(name);
    }
    resource.build()
}
