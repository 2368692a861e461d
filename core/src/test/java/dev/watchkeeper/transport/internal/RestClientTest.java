package dev.watchkeeper.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestClientTest {
    @ParameterizedTest
    @CsvSource({"DisruptionBudget, 1", "Overloaded, 3"})
    void throttlingIsRepeatedAndABudgetsRefusalIsNot(String cause, int attempts) {
        var refusal =
                new ApiException(429, "TooManyRequests", "no", Duration.ZERO, List.of(new StatusCause("", "", cause)));
        var sent = new AtomicInteger();
        Call refused = new Call() {
            @Override
            public int status() {
                return 429;
            }

            @Override
            public <R> R read(Reader<R> reader) {
                sent.incrementAndGet();
                throw refusal;
            }
        };
        try (var client = new RestClient(request -> refused, RequestObserver.NONE, Clock.SYSTEM)) {
            Request eviction =
                    Request.write("POST", "/api/v1/namespaces/shop/pods/db-0/eviction", Request.JSON, Json.object());

            assertThatThrownBy(() -> client.tree(eviction)).isSameAs(refusal);
        }
        assertThat(sent).hasValue(attempts);
    }
}
