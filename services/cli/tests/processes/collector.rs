//! An OTLP collector that keeps what it is sent, by gRPC and by HTTP on one port.

use axum::body::Bytes;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::metrics::v1::metrics_service_server::{
    MetricsService, MetricsServiceServer,
};
use opentelemetry_proto::tonic::collector::metrics::v1::{ExportMetricsServiceRequest, ExportMetricsServiceResponse};
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

pub(crate) const PROTOCOLS: [&str; 2] = ["grpc", "http/protobuf"];

#[derive(Clone, Default)]
pub(crate) struct Received {
    /// Each with its service.
    pub(crate) spans: Arc<Mutex<Vec<(String, Span)>>>,
    pub(crate) metrics: Arc<Mutex<BTreeSet<String>>>,
}

impl Received {
    fn take_spans(&self, request: ExportTraceServiceRequest) {
        for batch in request.resource_spans {
            let name = batch.resource.unwrap().attributes.into_iter().find(|pair| pair.key == "service.name");
            let Some(Value::StringValue(service)) = name.unwrap().value.unwrap().value else { panic!() };
            let spans = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.spans.lock().unwrap().extend(spans.map(|span| (service.clone(), span)));
        }
    }

    fn take_metrics(&self, request: ExportMetricsServiceRequest) {
        let scopes = request.resource_metrics.into_iter().flat_map(|batch| batch.scope_metrics);
        self.metrics.lock().unwrap().extend(scopes.flat_map(|scope| scope.metrics).map(|metric| metric.name));
    }

    /// For each trace whose root has this name, its spans as `service name`. All must hang together.
    pub(crate) fn trees(&self, root: &str) -> Vec<BTreeSet<String>> {
        let (spans, mut traces) = (self.spans.lock().unwrap(), BTreeMap::<_, Vec<_>>::new());
        spans.iter().for_each(|entry| traces.entry(&entry.1.trace_id).or_default().push(entry));
        for all in traces.values() {
            let has_parent = |span: &Span| all.iter().any(|(_, other)| other.span_id == span.parent_span_id);
            assert_eq!(all.iter().filter(|(_, span)| !has_parent(span)).count(), 1, "{all:?}");
        }
        traces.retain(|_, all| all.iter().any(|(_, span)| span.name == root && span.parent_span_id.is_empty()));
        traces
            .values()
            .map(|all| all.iter().map(|(service, span)| format!("{service} {}", span.name)).collect())
            .collect()
    }
}

#[tonic::async_trait]
impl TraceService for Received {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.take_spans(request.into_inner());
        Ok(Response::new(Default::default()))
    }
}

#[tonic::async_trait]
impl MetricsService for Received {
    async fn export(
        &self,
        request: Request<ExportMetricsServiceRequest>,
    ) -> Result<Response<ExportMetricsServiceResponse>, Status> {
        self.take_metrics(request.into_inner());
        Ok(Response::new(Default::default()))
    }
}

pub(crate) struct Collector {
    pub(crate) address: SocketAddr,
    pub(crate) received: Received,
    pub(crate) runtime: tokio::runtime::Runtime,
}

impl Collector {
    pub(crate) fn start() -> Self {
        let (runtime, received) = (tokio::runtime::Runtime::new().unwrap(), Received::default());
        let incoming = runtime.block_on(async { TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap() });
        let (address, for_spans, for_metrics) = (incoming.local_addr().unwrap(), received.clone(), received.clone());
        let grpc = Routes::new(TraceServiceServer::new(received.clone()))
            .add_service(MetricsServiceServer::new(received.clone()));
        let routes = grpc
            .into_axum_router()
            .route("/v1/traces", post(async move |body: Bytes| for_spans.take_spans(Message::decode(body).unwrap())))
            .route(
                "/v1/metrics",
                post(async move |body: Bytes| for_metrics.take_metrics(Message::decode(body).unwrap())),
            );
        runtime.spawn(Server::builder().accept_http1(true).add_routes(routes.into()).serve_with_incoming(incoming));
        Self { address, received, runtime }
    }
}

pub(crate) fn exporting_to(address: SocketAddr, protocol: &str) -> Vec<(String, String)> {
    vec![
        ("OTEL_EXPORTER_OTLP_ENDPOINT".into(), format!("http://{address}")),
        ("OTEL_EXPORTER_OTLP_PROTOCOL".into(), protocol.into()),
    ]
}
