package dev.watchkeeper.fleet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.cache.Key;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ProberTest {
    private static final Key KEY = new Key("default", "well");

    @Test
    void probesThatHangDelayNoOther() {
        var hung = new CompletableFuture<String>();
        try (var prober = new Prober()) {
            for (int i = 0; i < 50; i++) {
                assertThat(prober.poll(new Key("default", "hung-" + i), List.of(), hung::join, () -> {}))
                        .isEmpty();
            }
            await().until(() -> prober.poll(KEY, List.of(), () -> "ok", () -> {}), Optional.of("ok")::equals);
            hung.complete("late");
        }
    }

    @Test
    void theResultOfAProbeThatHasBeenChangedIsNotUsed() {
        var ended = new CompletableFuture<Void>();
        try (var prober = new Prober()) {
            assertThat(prober.poll(KEY, List.of(80), () -> "old", () -> ended.complete(null)))
                    .isEmpty();
            ended.join();
            assertThat(await().until(() -> prober.poll(KEY, List.of(81), () -> "new", () -> {}), Optional::isPresent))
                    .contains("new");
        }
    }
}
