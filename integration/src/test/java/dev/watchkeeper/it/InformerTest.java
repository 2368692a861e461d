package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Subscription;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Namespace;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class InformerTest extends ClusterTest {
    @Test
    void aHandlerThatLeavesAnInterruptBehindInABurstGetsTheRest() throws InterruptedException {
        IntStream.range(0, 40).forEach(i -> create("m" + i));
        Informer<ConfigMap> informer = informer(maps());
        var interruptedOnEntry = new AtomicInteger();
        Subscription subscription = informer.subscribe(change -> {
            interruptedOnEntry.addAndGet(Thread.currentThread().isInterrupted() ? 1 : 0);
            Thread.currentThread().interrupt();
            throw new InterruptedException();
        });
        assertThat(subscription.awaitSync(MINUTE)).isTrue();
        assertThat(interruptedOnEntry).hasValue(0);
    }

    @Test
    void aSelectorInANamespacesPlaceIsRefused() {
        assertThatThrownBy(() -> informer(maps()).list("side=in")).hasMessageContaining("not a namespace's name");
        assertThatThrownBy(() -> admin.fetchAll(ConfigMap.class, "side=in", Selector.everything()))
                .hasMessageContaining("not a namespace's name");
    }

    @Test
    void deliversWhatExistsThenSyncedThenEachChangeAlsoToALateHandler() {
        ConfigMap a = create("a");
        Informer<ConfigMap> informer = informer(maps());
        Heard<ConfigMap> early = listen(informer);
        early.expect("Added a", "Synced");
        create("b");
        admin.delete(label(a, "x", "y"));
        early.expect("Added b", "Updated a", "Deleted a");
        listen(informer).expect("Added b", "Synced");
        assertThat(informer.get(key("b")).orElseThrow().json()).asString(UTF_8).doesNotContain("managedFields");
    }

    @Test
    void aRelistYieldsExactlyWhatWasMissedAndReusesTheRest() {
        create("kept");
        ConfigMap changed = create("changed");
        ConfigMap reborn = create("reborn");
        Informer<ConfigMap> informer = informer(maps());
        Heard<ConfigMap> heard = listen(informer);
        heard.expect("Added changed", "Added kept", "Added reborn", "Synced");
        Snapshot<ConfigMap> kept = informer.get(key("kept")).orElseThrow();
        inAGap(() -> {
            label(changed, "x", "y");
            admin.delete(reborn);
            create("reborn");
        });
        heard.expect("Gap", "Deleted reborn?", "Updated changed?", "Added reborn?");
        assertThat(informer.get(key("kept"))).containsSame(kept);
    }

    @Test
    void leavingASelectorIsToldFromBeingDeleted() {
        List<ConfigMap> all =
                Stream.of("a", "b", "c", "d", "e").map(this::create).toList();
        Heard<ConfigMap> heard = listen(informer(maps().withLabels("side=in")));
        heard.expect("Added a", "Added b", "Added c", "Added d", "Added e", "Synced");
        label(all.get(0), "side", "out");
        admin.delete(all.get(1));
        heard.expect("LEFT_SCOPE a", "Deleted b");
        proxy.inject(request -> request.uri().contains("metadata.name"), Fault.answer(500, "no"), 1);
        admin.delete(all.get(2));
        heard.expect("UNKNOWN c");
        inAGap(() -> {
            label(all.get(3), "side", "out");
            admin.delete(all.get(4));
        });
        await().untilAsserted(() ->
                assertThat(heard.lines()).containsExactlyInAnyOrder("Gap", "LEFT_SCOPE d?", "Deleted e?"));
    }

    @Test
    void listsInPagesAndNeverTakesABrokenListForTheWhole() throws Exception {
        IntStream.range(0, 520).parallel().forEach(i -> admin.create(Widget.of("w" + i, i)));
        Informer<Widget> informer = informer(Watch.of(Widget.class).in(cluster.namespace()));
        assertThat(informer.awaitSync(MINUTE)).isTrue();
        Heard<Widget> heard = listen(informer);
        await().until(() -> heard.lines().contains("Synced"));
        heard.changes.clear();
        Predicate<FaultProxy.Request> secondPage =
                request -> request.uri().contains("continue=") && !request.uri().contains("limit=1&");
        proxy.inject(LIST, Fault.answer(200, "{}"), 1);
        proxy.inject(secondPage, Fault.truncate(400), 1);
        FaultProxy.Rule expired = proxy.inject(secondPage, Fault.answer(410, "{\"code\":410}"), 1);
        proxy.inject(WATCH, Fault.answer(410, "gone"), 1);
        heard.expect("Gap");
        admin.create(Widget.of("last", 1));
        await().until(() -> !heard.changes.isEmpty());
        assertThat(heard.lines()).containsExactly("Added last");
        assertThat(expired.hits()).isOne();
    }

    @Test
    void fieldSelectorsMetadataOnlyTransformsAndIndexesShapeTheCache() throws Exception {
        create("a");
        create("b");
        Informer<ConfigMap> byField =
                informer(maps().withFields("metadata.name=b").metadataOnly().withManagedFields());
        Informer<ConfigMap> transformed = informer(maps().transformed(
                        map -> map.edit().withData(Map.of("value", "masked")).build()));
        assertThat(byField.awaitSync(MINUTE) && transformed.awaitSync(MINUTE)).isTrue();
        assertThat(byField.list()).singleElement().extracting(Snapshot::decode).satisfies(map -> {
            assertThat(map.getMetadata().getManagedFields()).isNotEmpty();
            assertThat(map.getData()).isEmpty();
        });
        Index<ConfigMap> byValue = object -> object.decode().getData().values();
        transformed.addIndex(byValue);
        assertThat(transformed.list(byValue, "masked")).hasSize(2);
    }

    @Test
    void equalWatchesShareOneListAndHandlersCannotHurtEachOther() {
        Manager manager = manager();
        manager.controller(ConfigMap.class).reconcile((map, context) -> Result.done());
        manager.informer(ConfigMap.class).subscribe(change -> Thread.sleep(Long.MAX_VALUE));
        manager.informer(ConfigMap.class).subscribe(change -> {
            throw new AssertionError("broken on purpose");
        });
        Heard<ConfigMap> heard = listen(manager.informer(maps()));
        manager.start();
        heard.expect("Synced");
        create("a");
        heard.expect("Added a");
        assertThat(proxy.count(LIST)).isOne();
    }

    @Test
    void aHandlerThatWantsEveryChangeGetsThemAllWhileASlowOneIsCoalesced() throws Exception {
        ConfigMap map = create("a");
        var gate = new CountDownLatch(1);
        var every = new Heard<ConfigMap>();
        var slow = new Heard<ConfigMap>();
        Informer<ConfigMap> informer = cluster.closing(Informer.open(proxied(), maps()));
        informer.subscribe(Delivery.everyChange(), change -> {
            every.handle(change);
            if (change instanceof Change.Updated) {
                gate.await();
            }
        });
        informer.subscribe(change -> {
            slow.handle(change);
            if (change instanceof Change.Updated) {
                gate.await();
            }
        });
        every.expect("Added a", "Synced");
        slow.expect("Added a", "Synced");
        IntStream.range(0, 1100).forEach(i -> label(map, "n", "v" + i));
        await().until(() ->
                "v1099".equals(informer.get(key("a")).orElseThrow().labels().get("n")));
        gate.countDown();
        await().until(() -> every.changes.size() == 1100);
        await().until(() -> slow.changes.stream()
                .anyMatch(change -> change instanceof Change.Updated<ConfigMap> update
                        && update.coalesced()
                        && update.object().labels().containsValue("v1099")));
        assertThat(slow.changes).hasSizeLessThan(1030);
    }

    @Test
    void aResyncIsLabelledAndAsksTheServerNothing() {
        create("a");
        var heard = new Heard<ConfigMap>();
        cluster.closing(Informer.open(proxied(), maps()))
                .subscribe(Delivery.coalesced().withResync(Duration.ofMillis(50)), heard);
        heard.expect("Added a", "Synced", "Resynced a", "Resynced a", "Resynced a");
        assertThat(proxy.count(WATCH.negate().and(request -> request.isFor("configmaps"))))
                .isOne();
    }

    @Test
    void namespacesComeAndGoByHandOrByLabel() throws Exception {
        String other = cluster.newNamespace();
        create("here");
        admin.create(map("there", "")
                .edit()
                .editMetadata()
                .withNamespace(other)
                .endMetadata()
                .build());
        Namespaces.Changing chosen = Namespaces.changing(cluster.namespace());
        Informer<ConfigMap> informer = informer(maps().in(chosen));
        Heard<ConfigMap> heard = listen(informer);
        heard.expect("Added here", "Synced");
        chosen.add(other);
        heard.expect("Added there");
        chosen.remove(cluster.namespace());
        heard.expect("LEFT_SCOPE here?");
        assertThat(informer.list()).extracting(Snapshot::name).containsExactly("there");

        Heard<ConfigMap> byLabel = listen(informer(maps().in(Namespaces.labelled("team=" + other))));
        byLabel.expect("Synced");
        label(admin.fetch(Namespace.class, new Key("", other)).orElseThrow(), "team", other);
        byLabel.expect("Added there");

        Informer<Namespace> clusterScoped = informer(
                Watch.of(Namespace.class).in(other, cluster.namespace()).withLabels("team=" + other));
        assertThat(clusterScoped.awaitSync(MINUTE)).isTrue();
        assertThat(clusterScoped.list()).hasSize(1);
    }

    @Test
    void aCacheThatIsNotSyncedRefusesToBeRead() {
        proxy.inject(ANY, Fault.cut());
        assertThatThrownBy(() -> informer(maps()).list()).hasMessageContaining("before it is synced");
    }

    @Test
    void anInformerSaysWhenItLastHadProofAndWhenItsLastOutageEnded() {
        Informer<ConfigMap> informer = informer(maps());
        Heard<ConfigMap> unused = listen(informer);
        create("before");
        await().until(() ->
                informer.problem().isEmpty() && informer.sinceOutage().compareTo(Duration.ofSeconds(1)) > 0);
        long stalledAt;
        try (FaultProxy.Rule stall = proxy.inject(WATCH, Fault.stall())) {
            await().until(() -> stall.hits() > 0);
            stalledAt = System.nanoTime();
            await().until(() -> informer.problem().isPresent());
            assertThat(informer.sinceContact()).isGreaterThan(STALL.dividedBy(2));
        }
        await().until(() -> informer.problem().isEmpty());
        assertThat(informer.sinceOutage()).isLessThan(Duration.ofNanos(System.nanoTime() - stalledAt));
    }
}
