package dev.watchkeeper.cache.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.runtime.internal.Clock;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class CacheTest {
    private final Samples samples = new Samples();

    @Test
    void aReaderCannotChangeASnapshot() {
        Packed<ConfigMap> snapshot = samples.of("a", "u", 1, Map.of("k", "v"), Map.of("x", "1"));
        snapshot.decode().getData().put("x", "changed");
        Arrays.fill(snapshot.json(), (byte) 0);
        assertThatThrownBy(() -> snapshot.labels().clear()).isInstanceOf(UnsupportedOperationException.class);
        assertThat(snapshot.decode().getData()).isEqualTo(Map.of("x", "1"));
        assertThat(snapshot.json())
                .asString(UTF_8)
                .startsWith("{\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",")
                .contains("\"unknown\":7");
    }

    @Test
    void anObjectThatDoesNotFitIsNamedWithoutItsValues() {
        assertThatThrownBy(samples.of("odd", "u", 1, Map.of(), Map.of("x", List.of("hunter2")))::decode)
                .isInstanceOf(DecodeException.class)
                .hasMessageContainingAll("ns/odd", ".data")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void anUnluckyStartDoesNotRuinTheDictionary() {
        var random = new Random(1);
        IntStream.range(0, 4).forEach(i -> samples.of("odd" + i, "u", i + 1, Map.of(), words(random)));
        Map<String, String> usual = words(random);
        int alone = new Samples().of("usual", "u", 1, Map.of(), usual).storedBytes();
        List<Packed<ConfigMap>> later = IntStream.range(0, 100)
                .mapToObj(i -> samples.of("usual" + i, "u", i + 1, Map.of(), usual))
                .toList();
        assertThat(later.get(99).storedBytes()).isLessThan(alone / 4);
        assertThat(later)
                .allSatisfy(object -> assertThat(object.decode().getData()).isEqualTo(usual));
    }

    private static Map<String, String> words(Random random) {
        return random.longs(40).boxed().collect(Collectors.toMap(Long::toHexString, Long::toOctalString));
    }

    @Property(tries = 50, seed = "3")
    void everyIndexAgreesWithAScan(@ForAll long seed) {
        var random = new Random(seed);
        Index<ConfigMap> parity = object -> List.of("p" + Integer.parseInt(object.resourceVersion()) % 2);
        var indexed = new Indexed(parity);
        IndexedStore<ConfigMap> store = indexed.store;
        Map<String, Packed<ConfigMap>> model = new HashMap<>();
        for (int version = 1; version < 80; version++) {
            String name = "n" + random.nextInt(8);
            switch (random.nextInt(6)) {
                case 0 -> {
                    store.remove(new Key("ns", name), Integer.toString(version));
                    model.remove(name);
                }
                case 1 -> {
                    model.remove(name);
                    store.replace(model.values(), Integer.toString(version), 0);
                }
                default -> {
                    model.put(
                            name,
                            samples.of(
                                    name,
                                    name,
                                    version,
                                    Map.of("l" + random.nextInt(2), "v" + random.nextInt(3)),
                                    Map.of()));
                    store.put(model.get(name));
                }
            }
            Selector selector = Selector.parse(
                    List.of("l0=v0", "l1 in (v1,v2)", "l0!=v1", "l0=v2,!l1").get(random.nextInt(4)));
            assertThat(store.query(table -> table.select("ns", selector)))
                    .containsExactlyInAnyOrderElementsOf(model.values().stream()
                            .filter(object -> selector.matches(object.labels()))
                            .toList());
            assertThat(store.query(table -> table.ownedBy("owner-1")))
                    .containsExactlyInAnyOrderElementsOf(model.values().stream()
                            .filter(object -> object.owners().get(0).uid().equals("owner-1"))
                            .toList());
            assertThat(indexed.index.list("p0"))
                    .containsExactlyInAnyOrderElementsOf(model.values().stream()
                            .filter(object -> parity.valuesOf(object).contains("p0"))
                            .toList());
        }
    }

    @Test
    void neitherTheWatchNorOtherReadersWaitForAnIndex() throws Exception {
        var indexing = new CompletableFuture<Boolean>();
        var release = new CompletableFuture<List<String>>();
        var indexed = new Indexed(
                object -> object.name().equals("new") && indexing.complete(true) ? release.join() : List.of());
        indexed.store.replace(List.of(samples.of("new", "u2", 2)), "2", 0);
        var reader = CompletableFuture.supplyAsync(() -> indexed.index.list("filed"));
        indexing.get();

        indexed.store.put(samples.of("later", "u3", 3));
        assertThat(indexed.store.query(table -> table.select("", Selector.everything())))
                .extracting(Snapshot::name)
                .containsExactlyInAnyOrder("new", "later");
        release.complete(List.of("filed"));
        assertThat(reader.get()).extracting(Snapshot::name).containsExactly("new");
    }

    @Test
    void anIndexThatThrowsAnErrorOrReadsItselfLosesOnlyThatObject() {
        var self = new AtomicReference<UserIndex<ConfigMap>>();
        var indexed = new Indexed(object -> {
            self.get().list("any");
            if (object.name().equals("odd")) {
                throw new NoClassDefFoundError("Rare");
            }
            return List.of("any");
        });
        self.set(indexed.index);
        indexed.store.put(samples.of("odd", "u1", 1));
        indexed.store.put(samples.of("fine", "u2", 2));
        assertThat(indexed.index.list("any")).extracting(Snapshot::name).containsExactly("fine");
    }

    @Test
    void siblingsShareOneRecordOfAppliedFieldsAndEachGetsItsOwnBack() {
        var pool = new AppliedFieldsPool();
        Function<String, String> fields = uid -> "[{\"fieldsV1\":{\"k:{\\\"uid\\\":\\\"" + uid + "\\\"}\":{}}}]";
        Function<String, List<Owner>> owners = uid -> List.of(new Owner("v1", "K", "n", uid, true));
        AppliedFields shared = pool.share(fields.apply("a"), owners.apply("a"));
        assertThat(pool.share(fields.apply("b"), owners.apply("b"))).isSameAs(shared);
        assertThat(shared.expand(owners.apply("b"))).isEqualTo(fields.apply("b"));
        List<AppliedFields> unique = IntStream.range(0, 5000)
                .mapToObj(i -> pool.share(fields.apply("ü" + i), List.of()))
                .toList();
        assertThat(unique)
                .as("the pool is bounded")
                .filteredOn(AppliedFields.Shared.class::isInstance)
                .hasSizeBetween(100, 1000);
        assertThat(unique)
                .as("small differences are kept beyond that")
                .extracting(each -> each.expand(List.of()))
                .containsExactlyElementsOf(IntStream.range(0, 5000)
                        .mapToObj(i -> fields.apply("ü" + i))
                        .toList());
        assertThat(pool.share(new Random(1).ints(100).boxed().toList().toString(), List.of()))
                .isNull();
    }

    @Test
    void ourOwnCreateAndDeleteStayInPlaceWhileTheWatchCatchesUp() {
        var store = new IndexedStore<ConfigMap>(Clock.SYSTEM, changed -> {});
        var key = new Key("ns", "a");
        Packed<ConfigMap> created = samples.of("a", "u1", 5);
        store.advance("1");
        store.written(created, true);
        assertThat(store.get(key)).isSameAs(created);
        store.deleted(key, "u1", "5");
        store.put(created);
        assertThat(store.get(key)).isNull();
        store.remove(key, "6");
        store.put(samples.of("a", "u2", 7));
        assertThat(store.get(key).uid()).isEqualTo("u2");
        store.written(created, true);
        assertThat(store.get(key).uid()).isEqualTo("u2");
    }
}
