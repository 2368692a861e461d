package dev.watchkeeper.client.internal.ownership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.States;
import java.util.Set;
import org.junit.jupiter.api.Test;

class OwnershipTest {
    private static final Snapshot<?> OWNER =
            States.packed("{'metadata':{'namespace':'shop','name':'web','uid':'ours','resourceVersion':'1'}}");
    private static final String REFERENCE = "{'f:metadata':{'f:ownerReferences':{'k:{\\'uid\\':\\'ours\\'}':{}}}}";
    private static final String LABEL = "{'f:metadata':{'f:labels':{'f:watchkeeper.dev/owner-uid':{}}}}";
    private static final String DATA = "{'f:data':{'f:key':{}}}";
    private static final String OURS = "controller=tls child=/ConfigMap/shop/child";
    private static final String COPY = "controller=tls child=/ConfigMap/shop/original";

    private String madeUid = "";

    private Claimant we(String site) {
        return new Claimant(
                OWNER,
                "tls",
                Set.of("former"),
                site,
                () -> "hub",
                Set.of("eu", "us")::contains,
                (id, uid) -> uid.equals(madeUid));
    }

    private Ownership of(String site, Observed object) {
        return Ownership.of(we(site), States.MAP, object);
    }

    private Ownership of(String site, String... metadata) {
        return of(site, States.live(States.child(String.join(",", metadata), "")));
    }

    private Ownership atHome(String... metadata) {
        return of(Claimant.HOME, metadata);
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
        assertThat(atHome(controlledBy("web", "ours"), marked(OURS))).isEqualTo(Ownership.OURS);
        assertThat(atHome(controlledBy("web", "ours"), marked(OURS.replace("tls", "former"))))
                .isEqualTo(Ownership.OURS);
        assertThat(atHome(controlledBy("web", "ours"), marked(OURS.replace("tls", "dns"))))
                .isEqualTo(Ownership.SIBLINGS);
        assertThat(atHome(labelled("ours", OURS.replace("tls", "dns")))).isEqualTo(Ownership.SIBLINGS);
    }

    @Test
    void aCopyIsNobodysChild() {
        assertThat(atHome(labelled("ours", COPY))).isEqualTo(Ownership.NOBODYS);
        assertThat(atHome(controlledBy("web", "ours"), marked(COPY))).isEqualTo(Ownership.NOBODYS);
        assertThat(atHome("'labels':{'watchkeeper.dev/owner-uid':'ours'}")).isEqualTo(Ownership.NOBODYS);
    }

    @Test
    void anothersControllerReferenceAlwaysWins() {
        assertThat(atHome(controlledBy("other", "theirs"), labelled("ours", OURS)))
                .isEqualTo(Ownership.ANOTHERS);
        assertThat(of("eu", controlledBy("web", "theirs"), labelled("ours", OURS)))
                .isEqualTo(Ownership.ANOTHERS);
    }

    @Test
    void anEarlierOwnerOfTheSameNameIsAPredecessorOnlyInTheSameHome() {
        assertThat(atHome(controlledBy("web", "earlier"), marked(OURS))).isEqualTo(Ownership.PREDECESSORS);
        assertThat(atHome(labelled("earlier", OURS))).isEqualTo(Ownership.PREDECESSORS);
        assertThat(of("eu", labelled("earlier", OURS.replace(" ", " home=hub in=eu "))))
                .isEqualTo(Ownership.PREDECESSORS);
        assertThat(of("eu", labelled("earlier", OURS.replace(" ", " home=rival in=eu "))))
                .isEqualTo(Ownership.ANOTHERS);
        assertThat(of("eu", labelled("earlier", OURS))).isEqualTo(Ownership.ANOTHERS);
        assertThat(of("eu", labelled("earlier", ""))).isEqualTo(Ownership.ANOTHERS);
    }

    @Test
    void anotherNameOfTheClusterHoldsAChildOnlyWhileItIsAMember() {
        Observed child =
                States.live(States.child(labelled("ours", OURS.replace(" ", " home=hub in=.,eu,left,us ")), ""));

        assertThat(of("eu", child)).isEqualTo(Ownership.SHARED);
        assertThat(OwnerMark.otherSites(we("eu"), child)).containsExactlyInAnyOrder(".", "us");
        assertThat(of("eu", labelled("ours", OURS.replace(" ", " home=hub in=eu,left "))))
                .isEqualTo(Ownership.OURS);
    }

    @Test
    void whatAReleaseMadeIsKnownByItsFieldManager() {
        assertThat(atHome(labelled("ours", ""), held(States.heldBy("tls", "Apply", LABEL))))
                .isEqualTo(Ownership.OURS);
        assertThat(atHome(labelled("ours", ""), held(States.heldBy("dns", "Apply", LABEL))))
                .isEqualTo(Ownership.SIBLINGS);
        assertThat(atHome(controlledBy("web", "ours"), held(States.heldBy("tls", "Update", REFERENCE))))
                .isEqualTo(Ownership.OURS);
        assertThat(atHome(
                        controlledBy("web", "ours"),
                        held(States.heldBy("tls", "Apply", REFERENCE), States.heldBy("dns", "Apply", REFERENCE))))
                .isEqualTo(Ownership.SHARED);
    }

    @Test
    void aReferenceToOurOwnerDoesNotMakeAChildOurs() {
        assertThat(atHome(controlledBy("web", "ours"), held(States.heldBy("manager", "Update", REFERENCE))))
                .isEqualTo(Ownership.SIBLINGS);
        assertThat(atHome(
                        controlledBy("web", "ours"),
                        held(States.heldBy("manager", "Update", REFERENCE), States.heldBy("tls", "Apply", DATA))))
                .isEqualTo(Ownership.SIBLINGS);
        assertThat(atHome(controlledBy("web", "ours"))).isEqualTo(Ownership.NOBODYS);
    }

    @Test
    void aCacheCannotTellWhoCreatedAChildWithoutAMark() {
        String child =
                States.child(controlledBy("web", "ours") + "," + held(States.heldBy("tls", "Update", REFERENCE)), "");
        assertThat(of(Claimant.HOME, Observed.cached(States.packed(child)))).isEqualTo(Ownership.UNKNOWN);
    }

    @Test
    void anObjectWithoutAnOwnerIsAnOrphanOnlyIfWeMadeIt() {
        String ours = States.heldBy("tls", "Apply", REFERENCE);
        String annotated = States.heldBy("kube-controller-manager", "Update", "{'f:metadata':{'f:annotations':{}}}");

        assertThat(atHome(marked(OURS))).isEqualTo(Ownership.ORPHANED);
        assertThat(atHome(marked(OURS + "','watchkeeper.dev/owner':'/ConfigMap/shop/web")))
                .isEqualTo(Ownership.ORPHANED);
        assertThat(atHome(marked(OURS + "','watchkeeper.dev/owner':'/ConfigMap/shop/other")))
                .isEqualTo(Ownership.NOBODYS);
        assertThat(atHome(held(States.heldBy("tls", "Apply", DATA)))).isEqualTo(Ownership.NOBODYS);
        assertThat(atHome(held(States.heldBy("former", "Update", DATA), annotated)))
                .isEqualTo(Ownership.ORPHANED);
        assertThat(atHome(held(States.heldBy("former", "Update", "{'f:metadata':{'f:labels':{}}}"))))
                .isEqualTo(Ownership.NOBODYS);
        assertThat(atHome(held(ours, annotated))).isEqualTo(Ownership.ORPHANED);
        assertThat(atHome(held(ours, States.heldBy("kubectl", "Update", "{'f:type':{}}"))))
                .isEqualTo(Ownership.NOBODYS);
        assertThat(atHome(held(States.heldBy("tls", "Update", DATA)))).isEqualTo(Ownership.NOBODYS);
        assertThat(atHome(held(States.heldBy("tls", "Apply", "{'f:metadata':{'f:labels':{}}}"))))
                .isEqualTo(Ownership.NOBODYS);
        assertThat(atHome(marked(OURS.replace("tls", "dns")), held(ours))).isEqualTo(Ownership.NOBODYS);
    }

    @Test
    void aChildThatHasLostItsMarksIsKnownByItsUid() {
        String replaced = held(States.heldBy("kubectl-replace", "Update", DATA));
        assertThat(atHome(replaced)).isEqualTo(Ownership.NOBODYS);

        madeUid = "c";

        assertThat(atHome(replaced)).isEqualTo(Ownership.ORPHANED);
        assertThat(atHome(controlledBy("other", "theirs"), replaced)).isEqualTo(Ownership.ANOTHERS);
    }
}
