package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.informer.Watch;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

class MappersTest extends ClusterTest {
    private final Map<String, List<String>> related = new ConcurrentHashMap<>();

    private Widget selecting(String name, String selector) {
        Widget widget = Widget.of(name, 1);
        widget.setSpec(new Widget.Spec(1, selector));
        return admin.create(widget);
    }

    private <S extends HasMetadata> void relate(Watch<S> watch, Mapper<Widget, S> mapper) {
        Source<Widget, S> source = Source.of(watch, mapper);
        Manager manager = manager();
        manager.controller(Widget.class).watches(source).reconcile((widget, context) -> {
            related.put(
                    widget.getMetadata().getName(),
                    context.related(source).stream().map(Snapshot::name).toList());
            return Result.done();
        });
        manager.start();
    }

    private void expect(Map<String, List<String>> expected) {
        await().untilAsserted(() -> assertThat(related).isEqualTo(expected));
    }

    @Test
    void aSelectorFollowsLabelsBothWaysAndABadOneStopsNoOther() {
        selecting("a-bad", "side in in");
        selecting("inside", "side=in");
        selecting("outside", "side=out");
        ConfigMap map = create("m");
        relate(
                Watch.of(ConfigMap.class),
                Mapper.bySelector(widget -> Selector.parse(widget.getSpec().config())));
        expect(Map.of("inside", List.of("m"), "outside", List.of()));

        label(map, "side", "out");
        expect(Map.of("inside", List.of(), "outside", List.of("m")));
    }

    @Test
    void aSelectorReachesAClusterScopedKind() {
        selecting("w", "chosen-by=" + cluster.namespace());
        relate(
                Watch.of(Namespace.class),
                Mapper.bySelector(widget -> Selector.parse(widget.getSpec().config())));
        expect(Map.of("w", List.of()));

        String other = cluster.newNamespace();
        label(admin.fetch(Namespace.class, new Key("", other)).orElseThrow(), "chosen-by", cluster.namespace());
        expect(Map.of("w", List.of(other)));
    }

    @Test
    void settingsInAnotherNamespaceConcernEveryObject() {
        selecting("a", "");
        selecting("b", "");
        ConfigMap settings = map("settings", "");
        settings.getMetadata().setNamespace(cluster.newNamespace());
        relate(
                Watch.of(ConfigMap.class)
                        .in(settings.getMetadata().getNamespace())
                        .withLabels("side=in"),
                Mapper.toAll());
        expect(Map.of("a", List.of(), "b", List.of()));

        admin.create(settings);
        expect(Map.of("a", List.of("settings"), "b", List.of("settings")));
    }

    @Test
    void aChildThatNoWatchWouldSeeGetsAWarning() {
        selecting("w", "");
        Manager manager = manager();
        manager.controller(Widget.class)
                .owns(Watch.of(ConfigMap.class).withLabels("side=in"))
                .reconcile((widget, context) -> {
                    context.apply(map("seen", ""));
                    context.apply(map("unseen", "")
                            .edit()
                            .editMetadata()
                            .withLabels(Map.of("side", "out"))
                            .endMetadata()
                            .build());
                    return Result.done();
                });
        manager.start();
        await().untilAsserted(() -> assertThat(
                        cluster.client().v1().events().list().getItems())
                .filteredOn(event -> event.getReason().equals("ChildNotWatched"))
                .singleElement()
                .satisfies(event -> assertThat(event.getMessage()).contains("/unseen")));
    }
}
