package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.webhook.Webhooks;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ManagedFieldsEntry;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinitionVersion;
import io.fabric8.kubernetes.api.model.apps.ControllerRevision;
import io.fabric8.kubernetes.api.model.apps.ControllerRevisionBuilder;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Version;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * The fixtures are objects that commit 17030bc wrote, as the API server returned them. Never regenerate one; add
 * another for a new format.
 *
 * <p>That commit ran {@link #declare} for the Ingress {@code owner}, and made its {@code witness} and the children
 * {@code beside}, {@code ensured}, {@code elsewhere} and {@code in-member}. The Ingress was then deleted with the
 * orphan policy, which left {@code noted-owner} and each {@code orphan-}. It also ran {@link #serveConversions}, and
 * stored two Notes that were written as {@link Draft}s.
 */
class ReleasedMarksTest extends ClusterTest {
    private static final String OWNER_UID = "36102f2b-eff1-4370-b315-b397483101b6";
    private static final String HUB_UID = "a78d689f-ea4e-4de8-b595-8903555197f0";

    /** For each name or UID in the fixtures, the one that stands for it on this server. */
    private final Map<String, String> standIns = new HashMap<>();

    private final AtomicBoolean reconciled = new AtomicBoolean();
    private String elsewhere;
    /** The member is another name for the one server, with a namespace of its own. */
    private String inMember;

    @Group("released.watchkeeper.dev")
    @Version("v1beta1")
    @Kind("Note")
    public static final class Draft extends CustomResource<Map<String, String>, Void> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    /** The stored version, which has a title and no text. */
    @Group("released.watchkeeper.dev")
    @Version("v1")
    public static final class Note extends CustomResource<Map<String, String>, Void> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    @BeforeEach
    void chooseStandIns() {
        elsewhere = cluster.newNamespace();
        inMember = cluster.newNamespace();
        standIns.put("fixture-home", cluster.namespace());
        standIns.put("fixture-elsewhere", elsewhere);
        standIns.put("fixture-member", inMember);
        standIns.put(witnessName("fixture-home"), witnessName(cluster.namespace()));
        standIns.put(
                HUB_UID,
                uid(admin.fetch(Namespace.class, new Key("", "kube-system")).orElseThrow()));
    }

    @Test
    void childrenAreRecognisedAndNotWrittenAgain() {
        loadOwner("owner");
        List<ConfigMap> children = loadChildren("beside", "ensured", "elsewhere", "in-member");
        awaitAReconcile(startOperator(true));
        children.forEach(child -> assertThat(live(child)).isEqualTo(child));
    }

    @Test
    void childrenThatAreNoLongerWantedArePruned() {
        loadOwner("owner");
        List<ConfigMap> children = loadChildren("beside", "ensured", "elsewhere", "in-member");
        startOperator(false);
        children.forEach(this::awaitGone);
    }

    @Test
    void orphansAreTakenBackAndGoWithTheirNewOwner() {
        Ingress owner = loadOwner("owner");
        List<ConfigMap> orphans = loadChildren("orphan-beside", "orphan-elsewhere", "orphan-in-member");
        // Field managers would tell as well. A restore from a backup loses them, and then the mark must do.
        orphans.forEach(orphan -> admin.patch(orphan, Map.of("metadata", Map.of("managedFields", List.of(Map.of())))));
        awaitAReconcile(startOperator(true));
        orphans.forEach(orphan -> assertThat(uid(live(orphan))).isEqualTo(uid(orphan)));
        admin.delete(owner);
        awaitGone(owner);
        orphans.forEach(this::awaitGone);
    }

    @Test
    void childrenElsewhereGoWithTheirOwner() {
        Ingress owner = loadOwner("owner");
        load(ControllerRevision.class, "witness");
        List<ConfigMap> children = loadChildren("elsewhere", "in-member");
        awaitAReconcile(startOperator(true));
        admin.delete(owner);
        awaitGone(owner);
        children.forEach(child -> assertThat(live(child)).isNull());
    }

    @Test
    void aWitnessTellsOfABackgroundDeleteWhileNoOperatorRan() {
        Ingress owner = loadOwner("owner");
        load(ControllerRevision.class, "witness");
        List<ConfigMap> children = loadChildren("elsewhere", "in-member");
        deleteThenStartTheOperator(owner, Propagation.BACKGROUND);
        children.forEach(child -> assertThat(live(child)).isNull());
    }

    @Test
    void aWitnessTellsOfAnOrphaningDeleteWhileNoOperatorRan() {
        Ingress owner = loadOwner("owner");
        load(ControllerRevision.class, "witness");
        List<ConfigMap> children = loadChildren("elsewhere", "in-member");
        awaitTheCollectorsViewOfWitnesses();
        deleteThenStartTheOperator(owner, Propagation.ORPHAN);
        children.forEach(this::assertSpared);
    }

    @Test
    void anOwnerThatHasNotedItsOrphaningNeedsNoWitness() {
        Ingress owner = loadOwner("noted-owner");
        List<ConfigMap> children = loadChildren("elsewhere", "in-member");
        // Nothing can be created as being deleted. This policy leaves the annotation as the only sign.
        deleteThenStartTheOperator(owner, Propagation.BACKGROUND);
        children.forEach(this::assertSpared);
    }

    @Test
    void aConversionGivesBackTheFieldsThatWereKeptPlainOrGzipped() {
        serveConversions();
        load(Note.class, "converted-plain");
        load(Note.class, "converted-gzipped");
        // The server takes up a new webhook a moment after its registration.
        await().untilAsserted(() -> {
            assertThat(admin.fetch(Draft.class, key("plain")).orElseThrow().getSpec())
                    .isEqualTo(Map.of("title", "Short", "text", "kept"));
            assertThat(admin.fetch(Draft.class, key("gzipped")).orElseThrow().getSpec())
                    .isEqualTo(Map.of("title", "Long", "text", "kept ".repeat(4000)));
        });
    }

    private Manager declare(Manager manager, boolean wanted) {
        manager.controller(Ingress.class)
                .named("mirror")
                .owns(ConfigMap.class)
                .ownsElsewhere(Watch.of(ConfigMap.class).in(elsewhere))
                .ownsInMembers(Watch.of(ConfigMap.class).in(inMember))
                .reconcile((owner, context) -> {
                    if (wanted) {
                        context.apply(child(cluster.namespace(), "beside"));
                        context.ensure(ConfigMap.class, "ensured", () -> child(cluster.namespace(), "ensured"));
                        context.apply(child(elsewhere, "elsewhere"));
                    }
                    context.prune(ConfigMap.class);
                    context.inMember("eu", member -> {
                        if (wanted) {
                            member.apply(child(inMember, "in-member"));
                        }
                        member.prune(ConfigMap.class);
                    });
                    reconciled.set(true);
                    return Result.done();
                });
        return manager;
    }

    private static ConfigMap child(String namespace, String name) {
        ConfigMap child = map(name, name);
        child.getMetadata().setNamespace(namespace);
        return child;
    }

    /** It may do what its derived roles allow, and no more. */
    private Manager startOperator(boolean wanted) {
        Manager derived = declare(manager(), wanted);
        Manager manager = manager(options -> options.cluster(Cluster.of(cluster.configWith(derived.rbacRules()))));
        manager.members()
                .join("eu", Cluster.of(cluster.configWith(derived.members().rbacRules())));
        return declare(manager, wanted).start();
    }

    /** A refusal would throw, and the reconcile would never reach its end. */
    private void awaitAReconcile(Manager manager) {
        await().untilTrue(reconciled);
        cluster.awaitQuiescence(manager);
    }

    /** Returns once the operator has taken its finalizer off the owner. */
    private void deleteThenStartTheOperator(Ingress owner, Propagation policy) {
        admin.delete(owner, policy);
        cluster.await(
                Ingress.class, "site", live -> live.getFinalizers().equals(List.of("watchkeeper.dev/mirror-children")));
        Manager manager = startOperator(true);
        awaitGone(owner);
        cluster.awaitQuiescence(manager);
    }

    /** The garbage collector orphans only what it has seen. Once it has collected a later object, it has. */
    private void awaitTheCollectorsViewOfWitnesses() {
        awaitGone(admin.create(new ControllerRevisionBuilder()
                .withNewMetadata()
                .withName("later")
                .addNewOwnerReference()
                .withApiVersion("v1")
                .withKind("ConfigMap")
                .withName("absent")
                .withUid(UUID.randomUUID().toString())
                .endOwnerReference()
                .endMetadata()
                .withRevision(0L)
                .withData(Map.of())
                .build()));
    }

    private void assertSpared(ConfigMap child) {
        assertThat(live(child)).isNotNull().satisfies(spared -> {
            assertThat(uid(spared)).isEqualTo(uid(child));
            assertThat(spared.getMetadata().getLabels()).doesNotContainKey("watchkeeper.dev/owner-uid");
        });
    }

    private void serveConversions() {
        CustomResourceDefinition crd = Widget.crd("released.watchkeeper.dev", "Note");
        List<CustomResourceDefinitionVersion> versions = crd.getSpec().getVersions();
        versions.add(
                versions.get(0).edit().withName("v1beta1").withStorage(false).build());
        cluster.controlPlane().installCrd(crd);
        Webhooks webhooks = cluster.closing(Webhooks.builder(manager())
                .convert(Draft.class, Note.class, draft -> withTitleOf(draft, new Note()))
                .convert(Note.class, Draft.class, note -> withTitleOf(note, new Draft()))
                .listen("127.0.0.1", 0)
                .selfIssuedAt(cluster.namespace(), "127.0.0.1")
                .start());
        // Other tests share the server, so the kind goes before its webhook does.
        cluster.closing(() -> {
            cluster.client().resource(crd).delete();
            awaitGone(crd);
            webhooks.unregister();
        });
    }

    private static <T extends CustomResource<Map<String, String>, Void>> T withTitleOf(
            CustomResource<Map<String, String>, Void> from, T to) {
        to.setSpec(Map.of("title", from.getSpec().get("title")));
        return to;
    }

    /** An owner may hold its own UID, which is known only once it has been created. */
    private Ingress loadOwner(String fixture) {
        Ingress owner = load(Ingress.class, fixture);
        standIns.put(OWNER_UID, uid(owner));
        ObjectMeta wanted = read(Ingress.class, fixture).getMetadata();
        return admin.patch(
                owner,
                Map.of(
                        "metadata",
                        Map.of("annotations", wanted.getAnnotations(), "managedFields", wanted.getManagedFields())));
    }

    private List<ConfigMap> loadChildren(String... fixtures) {
        return Stream.of(fixtures).map(name -> load(ConfigMap.class, name)).toList();
    }

    /** A create makes its sender the manager of every field, so the fixture's managers are put back afterwards. */
    private <T extends HasMetadata> T load(Class<T> type, String fixture) {
        T object = read(type, fixture);
        ObjectMeta metadata = object.getMetadata();
        List<ManagedFieldsEntry> managers = metadata.getManagedFields();
        metadata.setManagedFields(null);
        metadata.setUid(null);
        metadata.setResourceVersion(null);
        T created = cluster.client().resource(object).create();
        T loaded = live(admin.patch(created, Map.of("metadata", Map.of("managedFields", managers))));
        assertThat(loaded.getMetadata().getManagedFields()).containsExactlyInAnyOrderElementsOf(managers);
        return loaded;
    }

    private <T> T read(Class<T> type, String fixture) {
        try {
            String text = Files.readString(Path.of("src/test/resources/17030bc", fixture + ".yaml"));
            for (Map.Entry<String, String> standIn : standIns.entrySet()) {
                text = text.replace(standIn.getKey(), standIn.getValue());
            }
            return cluster.client().getKubernetesSerialization().unmarshal(text, type);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** How that commit named a witness. */
    private static String witnessName(String namespace) {
        return "watchkeeper-"
                + UUID.nameUUIDFromBytes(("mirror/networking.k8s.io/Ingress/" + namespace + "/site").getBytes(UTF_8));
    }

    private <T extends HasMetadata> T live(T object) {
        return cluster.client().resource(object).get();
    }

    private void awaitGone(HasMetadata object) {
        await(object.getKind() + " " + Key.of(object) + " is gone").until(() -> live(object) == null);
    }

    private static String uid(HasMetadata object) {
        return object.getMetadata().getUid();
    }
}
