package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.client.Config;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.tracing.handler.DefaultTracingObservationHandler;
import io.micrometer.tracing.handler.PropagatingSenderTracingObservationHandler;
import io.micrometer.tracing.otel.bridge.OtelCurrentTraceContext;
import io.micrometer.tracing.otel.bridge.OtelPropagator;
import io.micrometer.tracing.otel.bridge.OtelTracer;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.propagation.ContextPropagators;
import io.opentelemetry.sdk.testing.exporter.InMemorySpanExporter;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class TracesTest extends ClusterTest {
    @Test
    void aReconcileIsASpanWithAChildForEachRequestAndTheServerGetsItsTrace() throws Exception {
        var spans = InMemorySpanExporter.create();
        var sdk = cluster.closing(SdkTracerProvider.builder()
                .addSpanProcessor(SimpleSpanProcessor.create(spans))
                .build());
        var tracer = new OtelTracer(sdk.get("test"), new OtelCurrentTraceContext(), event -> {});
        var registry = ObservationRegistry.create();
        registry.observationConfig()
                .observationHandler(new ObservationHandler.FirstMatchingCompositeObservationHandler(
                        new PropagatingSenderTracingObservationHandler<>(
                                tracer,
                                new OtelPropagator(
                                        ContextPropagators.create(W3CTraceContextPropagator.getInstance()),
                                        sdk.get("test"))),
                        new DefaultTracingObservationHandler(tracer)));
        var traceparent = new AtomicReference<String>();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            traceparent.set(exchange.getRequestHeaders().getFirst("traceparent"));
            exchange.sendResponseHeaders(403, -1);
            exchange.close();
        });
        server.start();
        cluster.closing(() -> server.stop(0));
        Config elsewhere = Config.empty();
        elsewhere.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        Client listener = manager(
                        options -> options.cluster(Cluster.of(elsewhere)).observations(registry))
                .client();
        admin.create(Widget.of("w", 1));
        Manager manager = manager(options -> options.observations(registry));
        manager.controller(Widget.class).owns(ConfigMap.class).reconcile((widget, context) -> {
            context.apply(map("child", "x"));
            assertThatThrownBy(listener::serverVersion).isInstanceOf(ApiException.class);
            return Result.done();
        });
        cluster.awaitQuiescence(manager.start());

        SpanData reconcile = spans.getFinishedSpanItems().stream()
                .filter(span -> span.getName().equals("reconcile widget"))
                .findFirst()
                .orElseThrow();
        assertThat(reconcile.getAttributes().asMap())
                .containsEntry(AttributeKey.stringKey("trigger"), "start")
                .containsEntry(AttributeKey.stringKey("object"), key("w").toString());
        assertThat(spans.getFinishedSpanItems())
                .filteredOn(span -> span.getParentSpanId().equals(reconcile.getSpanId()))
                .extracting(span -> span.getName() + " "
                        + span.getAttributes().get(AttributeKey.stringKey("http.response.status_code")))
                .contains("PATCH 201", "GET 403");
        assertThat(spans.getFinishedSpanItems())
                .allMatch(span -> span.getName().startsWith("reconcile")
                        || span.getParentSpanContext().isValid());
        assertThat(traceparent.get()).contains(reconcile.getTraceId());
    }
}
