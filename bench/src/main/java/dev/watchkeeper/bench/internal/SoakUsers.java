package dev.watchkeeper.bench.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** People with kubectl, who edit, relabel, recreate and delete owners and children, and know what should come of it. */
final class SoakUsers {
    private static final int OWNERS = 24;
    private static final int MOST_CHILDREN = 4;

    private final KubernetesClient kubectl;
    private final Client client;
    private final String namespace;
    private final Random random;
    private final ConfigMap stranger;

    /** The name in each slot. One whose children were orphaned for good is never used again. */
    private final List<String> names = new ArrayList<>();

    private final Map<String, GenericKubernetesResource> owners = new TreeMap<>();

    /** For each owner, the children that it had at the last quiet point and has wanted ever since, by name. */
    private final Map<String, Map<String, String>> settled = new HashMap<>();

    /** The UIDs of orphans and of other people's children, by name. */
    private final Map<String, String> orphans = new HashMap<>();

    private final Map<String, String> foreign = new HashMap<>();
    private int namesUsed;
    private int survivors;

    SoakUsers(TestCluster cluster, Random random) {
        this.random = random;
        kubectl = cluster.client();
        client = cluster.manager().client();
        namespace = cluster.namespace();
        stranger = client.create(map("stranger"));
        IntStream.range(0, OWNERS).forEach(slot -> names.add(newName()));
    }

    private static ConfigMap map(String name) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .build();
    }

    /** Now and then someone else has the name of one of its children. */
    private String newName() {
        String name = "o" + namesUsed++;
        if (random.nextInt(6) == 0) {
            ConfigMap taken = map(name + "-1");
            taken.getMetadata()
                    .setOwnerReferences(List.of(new OwnerReference(
                            "v1",
                            false,
                            true,
                            "ConfigMap",
                            "stranger",
                            stranger.getMetadata().getUid())));
            foreign.put(name + "-1", client.create(taken).getMetadata().getUid());
        }
        return name;
    }

    Stream<Key> keys() {
        return owners.keySet().stream().map(name -> new Key(namespace, name));
    }

    int survivors() {
        return survivors;
    }

    void act() {
        int slot = random.nextInt(OWNERS);
        String name = names.get(slot);
        GenericKubernetesResource owner = owners.get(name);
        String child = name + "-" + random.nextInt(MOST_CHILDREN);
        DeletionPropagation how = List.of(DeletionPropagation.values()).get(random.nextInt(3));
        int choice = random.nextInt(20);
        if (owner == null) {
            create(name);
        } else if (choice < 5) {
            edit(owner);
        } else if (choice < 7) {
            client.patch(owner, Map.of("metadata", Map.of("labels", Map.of("colour", "c" + random.nextInt(5)))));
        } else if (choice < 9) {
            delete(slot, how, choice == 8);
        } else if (!foreign.containsKey(child)) {
            meddle(name, child, choice, how);
        }
    }

    private Map<String, Object> newSpec() {
        return Map.of("children", 1 + random.nextInt(MOST_CHILDREN), "value", "v" + random.nextInt(100));
    }

    private void create(String name) {
        try {
            owners.put(
                    name,
                    client.create(new GenericKubernetesResourceBuilder()
                            .withApiVersion(SoakOperator.OWNER.apiVersion())
                            .withKind("Owner")
                            .withNewMetadata()
                            .withName(name)
                            .endMetadata()
                            .addToAdditionalProperties("spec", newSpec())
                            .build()));
        } catch (ApiException e) {
            Soaks.check(e.reason().equals("AlreadyExists"), e::toString); // Its predecessor is still on its way out.
        }
    }

    private void edit(GenericKubernetesResource owner) {
        GenericKubernetesResource edited = client.patch(owner, Map.of("spec", newSpec()));
        String name = owner.getMetadata().getName();
        owners.put(name, edited);
        settled.getOrDefault(name, new HashMap<>()).keySet().retainAll(wanted(edited));
    }

    private static List<String> wanted(GenericKubernetesResource owner) {
        return IntStream.range(0, owner.<Integer>get("spec", "children"))
                .mapToObj(i -> owner.getMetadata().getName() + "-" + i)
                .toList();
    }

    private void delete(int slot, DeletionPropagation how, boolean recreate) {
        String name = names.get(slot);
        kubectl.genericKubernetesResources(SoakOperator.OWNER.apiVersion(), "Owner")
                .withName(name)
                .withPropagationPolicy(how)
                .delete();
        owners.remove(name);
        Map<String, String> children = requireNonNullElse(settled.remove(name), Map.of());
        if (recreate) {
            create(name);
        } else if (how == DeletionPropagation.ORPHAN) {
            orphans.putAll(children);
            names.set(slot, newName());
        }
    }

    private void meddle(String owner, String child, int choice, DeletionPropagation how) {
        try {
            if (choice < 13) {
                client.patch(map(child), Map.of("data", Map.of("value", "drifted")));
            } else if (choice < 17) {
                client.patch(
                        map(child),
                        Map.of(
                                "metadata",
                                Map.of(
                                        "labels",
                                        Collections.singletonMap(
                                                SoakOperator.OWNER_LABEL, choice < 15 ? null : "moved"))));
            } else {
                settled.getOrDefault(owner, new HashMap<>()).remove(child);
                kubectl.configMaps().withName(child).withPropagationPolicy(how).delete();
            }
        } catch (ApiException e) {
            Soaks.check(e.code() == 404, e::toString);
        }
    }

    private Map<String, ConfigMap> children() {
        return client.fetchAll(ConfigMap.class, namespace, Selector.everything()).stream()
                .collect(Collectors.toMap(map -> map.getMetadata().getName(), map -> map));
    }

    /** Whether a manager's watches have caught up after their last fault. */
    boolean isSeenBy(Manager manager) {
        return Stream.<Kind<?>>of(SoakOperator.OWNER, Kind.of(ConfigMap.class))
                .allMatch(kind -> manager.informer(Watch.of(kind)).list().stream()
                        .map(Snapshot::resourceVersion)
                        .collect(Collectors.toSet())
                        .equals(client.fetchAll(kind, namespace, Selector.everything()).stream()
                                .map(object -> object.getMetadata().getResourceVersion())
                                .collect(Collectors.toSet())));
    }

    /** What has yet to come true; empty at a quiet point. */
    Optional<String> discrepancy() {
        List<GenericKubernetesResource> live = client.fetchAll(SoakOperator.OWNER, namespace, Selector.everything());
        Set<String> uids =
                live.stream().map(owner -> owner.getMetadata().getUid()).collect(Collectors.toSet());
        if (!uids.equals(owners.values().stream()
                .map(owner -> owner.getMetadata().getUid())
                .collect(Collectors.toSet()))) {
            return Optional.of("an owner is stuck, lost or back from the dead: "
                    + live.stream()
                            .map(owner -> owner.getMetadata().getName() + owner.getFinalizers())
                            .toList() + " and not " + owners.keySet());
        }
        Map<String, ConfigMap> children = children();
        uids.add(stranger.getMetadata().getUid());
        return live.stream()
                .flatMap(owner -> unconverged(owner, children).stream())
                .findFirst()
                .or(() -> children.values().stream()
                        .filter(child -> child.isMarkedForDeletion()
                                || child.getMetadata().getOwnerReferences().stream()
                                        .anyMatch(owner -> !uids.contains(owner.getUid())))
                        .findFirst()
                        .map(child -> child.getMetadata().getName() + " has outlived its owner, or is stuck"));
    }

    private Optional<String> unconverged(GenericKubernetesResource owner, Map<String, ConfigMap> children) {
        String name = owner.getMetadata().getName();
        Set<String> expected = wanted(owner).stream()
                .filter(child -> !foreign.containsKey(child))
                .collect(Collectors.toSet());
        List<ConfigMap> own = children.values().stream()
                .filter(child -> child.hasOwnerReferenceFor(owner))
                .toList();
        boolean converged = own.stream()
                        .map(child -> child.getMetadata().getName())
                        .collect(Collectors.toSet())
                        .equals(expected)
                && own.stream()
                        .allMatch(child -> child.getData().equals(Map.of("value", owner.get("spec", "value")))
                                && name.equals(child.getMetadata().getLabels().get(SoakOperator.OWNER_LABEL)))
                && SoakOperator.CONDITIONS.stream()
                        .allMatch(type -> Conditions.isTrue(owner, SoakOperator.conditions(owner), type));
        return converged
                ? Optional.empty()
                : Optional.of(name + " has not converged: " + owner.getAdditionalProperties() + " with "
                        + own.stream()
                                .map(child -> child.getMetadata().getName()
                                        + child.getData()
                                        + child.getMetadata().getLabels())
                                .toList());
    }

    /** At a quiet point: checks what must have survived, and notes what must from now on. */
    void audit() {
        Map<String, ConfigMap> children = children();
        for (Map<String, String> kept : List.of(orphans, foreign)) {
            kept.forEach((name, uid) -> {
                ConfigMap child = children.get(name);
                Soaks.check(
                        child != null
                                && child.getMetadata().getUid().equals(uid)
                                && child.getMetadata().getOwnerReferences().stream()
                                        .noneMatch(owner -> owner.getKind().equals("Owner")),
                        () -> name + " was lost or taken: " + child);
            });
        }
        survivors += orphans.size();
        orphans.keySet().forEach(name -> client.delete(requireNonNull(children.get(name))));
        orphans.clear();
        owners.forEach((name, owner) -> settled.put(
                name,
                children.values().stream()
                        .filter(child -> child.hasOwnerReferenceFor(owner))
                        .collect(Collectors.toMap(
                                child -> child.getMetadata().getName(),
                                child -> child.getMetadata().getUid()))));
    }
}
