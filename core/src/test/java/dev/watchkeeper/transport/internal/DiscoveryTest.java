package dev.watchkeeper.transport.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DiscoveryTest {
    private static final Kind<?> WIDGET = Kind.of("a.example.com/v1", "Widget");
    private static final byte[] SERVED =
            "{\"resources\":[{\"name\":\"widgets\",\"kind\":\"Widget\",\"namespaced\":true},{\"name\":\"widgets/status\",\"kind\":\"Widget\"}]}"
                    .getBytes(UTF_8);

    private final AtomicLong clock = new AtomicLong();
    private final AtomicInteger requests = new AtomicInteger();

    @Test
    void aMissIsRememberedForTenSecondsAndAHitForGood() {
        var discovery = new Discovery(
                request -> requests.incrementAndGet() <= 6 ? "{}".getBytes(UTF_8) : SERVED,
                RequestObserver.NONE,
                clock::get,
                ReentrantLock::new);
        for (int i = 0; i < 600; i++, clock.addAndGet(100_000_000)) {
            assertThatThrownBy(() -> discovery.resolve(WIDGET)).isInstanceOf(KindNotServedException.class);
        }
        assertThat(requests).hasValue(6);
        assertThat(discovery.resolve(WIDGET))
                .isEqualTo(new Resource("a.example.com/v1", "widgets", true, true, true, List.of()));
        clock.addAndGet(Duration.ofDays(1).toNanos());
        discovery.resolve(WIDGET);
        assertThat(requests).hasValue(7);
    }

    @Test
    void aGroupThatHangsHasOneRequestInFlightAndHoldsUpNoOther() throws Exception {
        var answer = new CompletableFuture<byte[]>();
        var discovery = new Discovery(
                request -> {
                    requests.incrementAndGet();
                    return request.path().contains("a.example") ? answer.join() : SERVED;
                },
                RequestObserver.NONE,
                clock::get,
                ReentrantLock::new);
        List<Thread> askers = Stream.generate(() -> new Thread(() -> discovery.resolve(WIDGET)))
                .limit(5)
                .toList();
        askers.forEach(Thread::start);
        await().until(() -> askers.stream().allMatch(thread -> thread.getState() == Thread.State.WAITING));
        assertThat(discovery.resolve(Kind.of("b.example.com/v1", "Widget")).plural())
                .isEqualTo("widgets");
        answer.complete(SERVED);
        for (Thread asker : askers) {
            asker.join();
        }
        assertThat(requests).hasValue(2);
    }

    @Test
    void anErrorAboutASecretDoesNotQuoteIt() {
        Request write = Request.write("POST", "/api/v1/namespaces/a/secrets", Request.JSON, Json.object());
        ApiException failure = Failures.answered(
                write,
                422,
                "{\"reason\":\"Invalid\",\"message\":\"bad value hunter2\",\"details\":{\"causes\":[{\"field\":\"data[x]\"}]}}"
                        .getBytes(UTF_8),
                7);
        assertThat(failure).hasMessageContaining("data[x]").hasMessageNotContaining("hunter2");
        assertThat(failure.retryAfter()).hasSeconds(7);
    }

    @Test
    void ofTwoResourcesWithOneKindTheListableOneIsChosen() {
        String question = "{\"name\":\"processed\",\"kind\":\"Widget\",\"verbs\":[\"create\"]}";
        String stored = "{\"name\":\"widgets\",\"kind\":\"Widget\",\"verbs\":[\"create\",\"list\"]}";
        for (String both : List.of(question + "," + stored, stored + "," + question)) {
            var discovery = new Discovery(
                    request -> ("{\"resources\":[" + both + "]}").getBytes(UTF_8),
                    RequestObserver.NONE,
                    clock::get,
                    ReentrantLock::new);
            assertThat(discovery.resolve(WIDGET).plural()).isEqualTo("widgets");
        }
    }
}
