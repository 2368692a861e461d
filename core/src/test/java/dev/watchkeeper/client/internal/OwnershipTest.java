package dev.watchkeeper.client.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Ownership.Verdict;
import java.util.Set;
import org.junit.jupiter.api.Test;

class OwnershipTest {
    private static final Snapshot<?> OWNER =
            States.packed("{'metadata':{'namespace':'shop','name':'web','uid':'ours','resourceVersion':'1'}}");
    private static final String REFERENCE = "{'f:metadata':{'f:ownerReferences':{'k:{\\'uid\\':\\'ours\\'}':{}}}}";
    private static final String LABEL = "{'f:metadata':{'f:labels':{'f:watchkeeper.dev/owner-uid':{}}}}";
    private static final String OURS = "controller=tls child=/ConfigMap/shop/child";
    private static final String COPY = "controller=tls child=/ConfigMap/shop/original";

    private static Ownership of(String site, Observed object) {
        return Ownership.of(
                new Claimant(OWNER, "tls", Set.of("former"), site, () -> "hub", Set.of("eu", "us")::contains),
                States.MAP,
                object);
    }

    private static Ownership of(String site, String... metadata) {
        return of(site, States.live(States.child(String.join(",", metadata), "")));
    }

    private static Verdict atHome(String... metadata) {
        return of(Claimant.HOME, metadata).verdict();
    }

    private static String controlledBy(String name, String uid) {
        return "'ownerReferences':[{'apiVersion':'v1','kind':'ConfigMap','name':'" + name + "','uid':'" + uid
                + "','controller':true}]";
    }

    private static String marked(String mark) {
        return "'annotations':{'watchkeeper.dev/mark':'" + mark + "'}";
    }

    /** Without a mark, this is what commits 7bcdf7f and c6d8c25 put on a child elsewhere. */
    private static String labelled(String uid, String mark) {
        return "'labels':{'watchkeeper.dev/owner-uid':'" + uid
                + "'},'annotations':{'watchkeeper.dev/owner':'/ConfigMap/shop/web'"
                + (mark.isEmpty() ? "" : ",'watchkeeper.dev/mark':'" + mark + "'") + "}";
    }

    private static String held(String... entries) {
        return "'managedFields':[" + String.join(",", entries) + "]";
    }

    @Test
    void aMarkSaysWhichControllerMadeAChild() {
        assertThat(atHome(controlledBy("web", "ours"), marked(OURS))).isEqualTo(Verdict.OURS);
        assertThat(atHome(controlledBy("web", "ours"), marked(OURS.replace("tls", "former"))))
                .isEqualTo(Verdict.OURS);
        assertThat(atHome(controlledBy("web", "ours"), marked(OURS.replace("tls", "dns"))))
                .isEqualTo(Verdict.SIBLINGS);
        assertThat(atHome(labelled("ours", OURS.replace("tls", "dns")))).isEqualTo(Verdict.SIBLINGS);
    }

    @Test
    void aCopyIsNobodysChild() {
        assertThat(atHome(labelled("ours", COPY))).isEqualTo(Verdict.NOBODYS);
        assertThat(atHome(controlledBy("web", "ours"), marked(COPY))).isEqualTo(Verdict.NOBODYS);
        assertThat(atHome("'labels':{'watchkeeper.dev/owner-uid':'ours'}")).isEqualTo(Verdict.NOBODYS);
    }

    @Test
    void anothersControllerReferenceAlwaysWins() {
        assertThat(atHome(controlledBy("other", "theirs"), labelled("ours", OURS)))
                .isEqualTo(Verdict.ANOTHERS);
        assertThat(of("eu", controlledBy("web", "theirs"), labelled("ours", OURS))
                        .verdict())
                .isEqualTo(Verdict.ANOTHERS);
    }

    @Test
    void anEarlierOwnerOfTheSameNameIsAPredecessorOnlyInTheSameHome() {
        assertThat(atHome(controlledBy("web", "earlier"), marked(OURS))).isEqualTo(Verdict.PREDECESSORS);
        assertThat(atHome(labelled("earlier", OURS))).isEqualTo(Verdict.PREDECESSORS);
        assertThat(of("eu", labelled("earlier", OURS.replace(" ", " home=hub in=eu ")))
                        .verdict())
                .isEqualTo(Verdict.PREDECESSORS);
        assertThat(of("eu", labelled("earlier", OURS.replace(" ", " home=rival in=eu ")))
                        .verdict())
                .isEqualTo(Verdict.ANOTHERS);
        assertThat(of("eu", labelled("earlier", OURS)).verdict()).isEqualTo(Verdict.ANOTHERS);
        assertThat(of("eu", labelled("earlier", "")).verdict()).isEqualTo(Verdict.ANOTHERS);
    }

    @Test
    void anotherNameOfTheClusterHoldsAChildOnlyWhileItIsAMember() {
        assertThat(of("eu", labelled("ours", OURS.replace(" ", " home=hub in=.,eu,left,us ")))
                        .otherSites())
                .containsExactlyInAnyOrder(".", "us");
    }

    @Test
    void whatAReleaseMadeIsKnownByItsFieldManager() {
        assertThat(atHome(labelled("ours", ""), held(States.heldBy("tls", "Apply", LABEL))))
                .isEqualTo(Verdict.OURS);
        assertThat(atHome(labelled("ours", ""), held(States.heldBy("dns", "Apply", LABEL))))
                .isEqualTo(Verdict.SIBLINGS);
        assertThat(of(Claimant.HOME, controlledBy("web", "ours"), held(States.heldBy("tls", "Update", REFERENCE)))
                        .rival())
                .isEmpty();
        assertThat(of(Claimant.HOME, controlledBy("web", "ours"), held(States.heldBy("kubectl", "Update", REFERENCE)))
                        .rival())
                .isEqualTo("kubectl");
        assertThat(of(
                                Claimant.HOME,
                                controlledBy("web", "ours"),
                                held(
                                        States.heldBy("tls", "Apply", REFERENCE),
                                        States.heldBy("dns", "Apply", REFERENCE)))
                        .rival())
                .isEqualTo("dns");
    }

    @Test
    void aCacheCannotTellWhoCreatedAChildWithoutAMark() {
        String child =
                States.child(controlledBy("web", "ours") + "," + held(States.heldBy("tls", "Update", REFERENCE)), "");
        assertThat(of(Claimant.HOME, Observed.cached(States.packed(child))).verdict())
                .isEqualTo(Verdict.UNKNOWN);
    }

    @Test
    void anObjectWithoutAnOwnerIsAnOrphanOnlyIfWeHaveWrittenIt() {
        assertThat(atHome(marked(OURS))).isEqualTo(Verdict.ORPHANED);
        assertThat(atHome(held(States.heldBy("former", "Update", "{}")))).isEqualTo(Verdict.ORPHANED);
        assertThat(atHome(held(States.heldBy("kubectl", "Update", "{}")))).isEqualTo(Verdict.NOBODYS);
    }
}
