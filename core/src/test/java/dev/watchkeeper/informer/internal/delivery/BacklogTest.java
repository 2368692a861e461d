package dev.watchkeeper.informer.internal.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Samples;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.runtime.internal.Clock;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class BacklogTest {
    private final Samples samples = new Samples();

    @Property(tries = 10, seed = "4")
    void aStuckHandlersBacklogIsBoundedAndStillAddsUp(@ForAll long seed) {
        var random = new Random(seed);
        var backlog = new Backlog<ConfigMap>(Backlog.Merging.ALL, Clock.SYSTEM);
        Map<Key, Snapshot<ConfigMap>> cache = new HashMap<>();
        for (int version = 1; version < 6000; version++) {
            var key = new Key("ns", "n" + random.nextInt(30));
            Snapshot<ConfigMap> old = cache.remove(key);
            Snapshot<ConfigMap> next = samples.of(key.name(), old == null ? "u" + version : old.uid(), version);
            Change<ConfigMap> change = old == null
                    ? new Change.Added<>(next, false, false, false)
                    : random.nextInt(4) == 0
                            ? new Change.Deleted<>(old, Change.Cause.DELETED, false, false)
                            : new Change.Updated<>(old, next, false, false);
            if (!(change instanceof Change.Deleted)) {
                cache.put(key, next);
            }
            backlog.add(new Backlog.Item<>(change, "", null, 0));
        }
        assertThat(backlog.size()).isLessThanOrEqualTo(Backlog.LIMIT + 2 * 30 + 1);
        List<Change<ConfigMap>> heard = Stream.generate(backlog::poll)
                .takeWhile(Objects::nonNull)
                .map(item -> item.change)
                .toList();
        assertThat(heard.get(0)).isInstanceOf(Change.Gap.class);
        Map<Key, Snapshot<ConfigMap>> mirror = new HashMap<>();
        for (Change<ConfigMap> change : heard) {
            if (change instanceof Change.Added<ConfigMap> added) {
                assertThat(mirror.put(added.object().key(), added.object())).isNull();
            } else if (change instanceof Change.Updated<ConfigMap> updated) {
                assertThat(mirror.put(updated.object().key(), updated.object())).isSameAs(updated.previous());
            } else if (change instanceof Change.Deleted<ConfigMap> deleted) {
                assertThat(mirror.remove(deleted.object().key()).uid())
                        .isEqualTo(deleted.object().uid());
            }
        }
        assertThat(mirror).isEqualTo(cache);
        assertThat(heard)
                .anyMatch(change -> change instanceof Change.Deleted<ConfigMap> deleted && deleted.coalesced());
    }

    @Test
    void aResyncSkipsAnObjectWithAChangePending() {
        var backlog = new Backlog<ConfigMap>(Backlog.Merging.NONE, Clock.SYSTEM);
        Snapshot<ConfigMap> object = samples.of("a", "u", 1);
        backlog.add(new Backlog.Item<>(new Change.Added<>(object, false, false, false), "", null, 0));
        backlog.add(new Backlog.Item<>(new Change.Resynced<>(object), "", null, 0));
        assertThat(backlog.poll().change).isInstanceOf(Change.Added.class);
        assertThat(backlog.poll()).isNull();
    }
}
