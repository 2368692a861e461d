package dev.watchkeeper.client.internal.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.States;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Each writer alone, in front of one that notes what reaches it. */
class WritersTest {
    private final List<Write> sent = new ArrayList<>();
    private final Queue<RuntimeException> refusals = new ArrayDeque<>();
    private final WriteMemory memory = new WriteMemory();
    private Observed answer = States.live(States.child("", "'data':{'a':'1'}"));

    private final Writer server = write -> {
        sent.add(write);
        if (!refusals.isEmpty()) {
            throw refusals.remove();
        }
        return new Written(200, answer, false);
    };

    private static Write apply(String body) {
        byte[] json = States.json("{'metadata':{'name':'child'}," + body + "}");
        return new Write(Write.Verb.APPLY, States.CHILD, () -> Json.tree(json)).fingerprinted(json);
    }

    private static Observed holding(String manager, String operation, String fields, String body) {
        return States.live(States.child("'managedFields':[" + States.heldBy(manager, operation, fields) + "]", body));
    }

    private String lastSent(String pointer) {
        return Json.text(sent.get(sent.size() - 1).body().at(pointer)).replace('"', '\'');
    }

    @Test
    void anApplyIsSkippedOnlyIfWeHoldJustItsFieldsWithItsValues() {
        Observed live = holding("us", "Apply", "{'f:data':{'f:a':{}}}", "'data':{'a':'1','theirs':'2'}");
        new SkippingWriter(new WriteMemory(), "us", new RequestLog(), server)
                .write(apply("'data':{'a':'1'}").basedOn(live));
        assertThat(sent).isEmpty();
        for (String body : List.of("'data':{'a':'2'}", "'data':{}", "'data':{'a':'1','theirs':'2'}")) {
            new SkippingWriter(new WriteMemory(), "us", new RequestLog(), server)
                    .write(apply(body).basedOn(live));
        }
        assertThat(sent).hasSize(3);
    }

    @Test
    void aValueThatTheServerHasRespelledIsNotSentAgainUntilMoreThanTheStatusChanges() {
        var writer = new SkippingWriter(memory, "us", new RequestLog(), server);
        Write respelled = apply("'data':{'a':'1000m'}");
        writer.write(respelled.basedOn(Observed.absent(true)));
        String later = States.child("", "'data':{'a':'1'},'status':{'up':true}").replace("'5'", "'6'");
        writer.write(respelled.basedOn(Observed.cached(States.packed(later))));
        assertThat(sent).hasSize(1);

        for (String drifted : List.of(
                later.replace("'a':'1'", "'a':'2'"),
                later.replace("'uid':'c'", "'uid':'successor'"),
                later.replace("'uid':'c'", "'uid':'c','labels':{'a':'b'}"),
                later.replace("'data'", "'binaryData'"))) {
            sent.clear();
            writer.write(respelled.basedOn(Observed.cached(States.packed(drifted.replace("'6'", "'7'")))));
            assertThat(sent).as(drifted).hasSize(1);
        }
    }

    @Test
    void aFieldThatWeLeftOutInBetweenIsAppliedAgainThoughItHasOurValue() {
        var writer = new SkippingWriter(memory, "us", new RequestLog(), server);
        String theirs = "'managedFields':[" + States.heldBy("them", "Apply", "{'f:data':{'f:a':{}}}") + "]";
        writer.write(apply("'data':{'a':'1'}").basedOn(Observed.absent(true)));
        writer.write(apply("'kind':'ConfigMap'")
                .basedOn(Observed.cached(States.packedWithFields(
                        States.child(theirs, "'data':{'a':'2'}").replace("'5'", "'6'")))));
        assertThat(sent).hasSize(1);

        writer.write(apply("'data':{'a':'1'}")
                .basedOn(Observed.cached(States.packedWithFields(
                        States.child(theirs, "'data':{'a':'1'}").replace("'5'", "'7'")))));
        assertThat(sent).hasSize(2);
    }

    @Test
    void aBodyIsParsedOnceHoweverManyWritersLookAtItAndEditIt() {
        var parses = new AtomicInteger();
        var write = new Write(Write.Verb.APPLY, States.CHILD, () -> {
            parses.incrementAndGet();
            return Json.tree(States.json("{'metadata':{'labels':{'a':'b'}},'data':{'a':'2'}}"));
        });
        assertThat(write.labels()).containsEntry("a", "b");
        Write edited = write.editing("+b", body -> body.withObject("/data").put("b", "3"));
        new SkippingWriter(memory, "us", new RequestLog(), server)
                .write(edited.basedOn(holding("us", "Apply", "{'f:data':{'f:a':{}}}", "'data':{'a':'1'}")));
        assertThat(lastSent("/data")).isEqualTo("{'a':'2','b':'3'}");
        assertThat(parses).hasValue(1);

        assertThat(write.body().path("data").propertyNames()).as("a second try").containsExactly("a");
    }

    @Test
    void anApplyThatFailedIsNotTakenForDone() {
        var writer = new SkippingWriter(memory, "us", new RequestLog(), server);
        writer.write(apply("'data':{'a':'1'}").basedOn(Observed.absent(true)));
        writer.write(apply("'data':{'a':'1'}").basedOn(answer));
        assertThat(sent).hasSize(1);
        refusals.add(new ApiException(0, "", "no answer", Duration.ZERO));
        assertThatThrownBy(() -> writer.write(apply("'data':{'a':'2'}").basedOn(answer)))
                .hasMessage("no answer");
        writer.write(apply("'data':{'a':'1'}").basedOn(answer));
        assertThat(sent).hasSize(3);
    }

    @Test
    void aFieldThatIsHandedOverKeepsItsLiveValueUntilAnotherHoldsIt() {
        var writer = new HandOverWriter("us", server);
        Write write = apply("'spec':{'replicas':1,'other':1}").handingOver("/spec/replicas");
        writer.write(write.basedOn(holding("us", "Apply", "{'f:spec':{'f:replicas':{}}}", "'spec':{'replicas':7}")));
        assertThat(lastSent("/spec")).isEqualTo("{'replicas':7,'other':1}");
        writer.write(write.basedOn(
                holding("autoscaler", "Update", "{'f:spec':{'f:replicas':{}}}", "'spec':{'replicas':7}")));
        assertThat(lastSent("/spec")).isEqualTo("{'other':1}");
    }

    @Test
    void aMapThatTheServerWillNotEmptyIsLeftOut() {
        refusals.add(new ApiException(
                422,
                "Invalid",
                "",
                Duration.ZERO,
                List.of(new StatusCause("spec.labels", "Invalid value: \"null\"", ""))));
        answer = States.live(States.child("", "'spec':{'other':{}}"));
        new EmptyFieldWriter(false, server).write(apply("'spec':{'labels':{},'other':{}}"));
        assertThat(lastSent("/spec")).isEqualTo("{'other':{}}");
    }

    @Test
    void anApplyIsSentTwiceOnlyIfItHasDroppedAnObjectThatWasThere() {
        Write emptying = apply("'spec':{'ports':[]}");
        new EmptyFieldWriter(false, server).write(emptying.basedOn(answer));
        assertThat(sent).hasSize(1);
        Observed withPort = States.live(States.child("", "'spec':{'ports':[{'name':'a'}]}"));
        new EmptyFieldWriter(false, server).write(emptying.basedOn(withPort));
        assertThat(sent).extracting(Write::observed).containsExactly(answer, withPort, answer);
    }

    @Test
    void anUnconditionalDryRunBeginsAgainIfTheObjectChangesBetweenItsTwoRequests() {
        Writer changing = write -> {
            if (sent.size() == 1) {
                refusals.add(new ApiException(409, "Conflict", "", Duration.ZERO));
            }
            return server.write(write);
        };
        new EmptyFieldWriter(true, changing).write(apply("'spec':{'ports':[]}").basedOn(null));
        assertThat(sent).extracting(write -> write.verb().name()).containsExactly("APPLY", "PATCH", "APPLY", "PATCH");
    }

    @Test
    void aSecondApplyCannotMakeAnObjectThatWasDeletedMeanwhile() {
        new EmptyFieldWriter(false, server)
                .write(apply("'spec':{'ports':[]}").basedOn(null).only(null, null));
        assertThat(sent)
                .extracting(Write::uid)
                .containsExactly("", answer.metadata().uid());
    }

    @Test
    void aFormerManagersFieldsBecomeOursBeforeTheApplyIsDecidedAgain() {
        var writer = new TakeOverWriter(Set.of("former"), "us", target -> false, server);
        assertThatThrownBy(() -> writer.write(
                        apply("'data':{}").basedOn(holding("former", "Update", "{'f:data':{'f:a':{}}}", ""))))
                .isInstanceOf(Writer.NeedsLiveState.class);
        assertThat(lastSent("/metadata/managedFields"))
                .contains("'manager':'us'", "'f:a'")
                .doesNotContain("former");
        assertThat(sent.get(0).version()).isEqualTo("5");
    }

    @Test
    void aConditionThatWasMerelyCopiedKeepsItsPresentValue() {
        Write status = apply(
                        "'status':{'conditions':[{'type':'Ours','status':'True'},{'type':'Theirs','status':'False'}]}")
                .on("status")
                .madeFrom(() -> Json.tree(States.json("{'conditions':[{'type':'Theirs','status':'False'}]}")));
        new ConditionsWriter("us", server)
                .write(status.basedOn(
                        States.live(States.child("", "'status':{'conditions':[{'type':'Theirs','status':'True'}]}"))));
        assertThat(lastSent("/status/conditions"))
                .isEqualTo("[{'type':'Ours','status':'True'},{'type':'Theirs','status':'True'}]");
    }

    @Test
    void noWriteGoesOutWithoutAPermitAndOneWithoutAnAnswerIsRemembered() {
        assertThatThrownBy(() -> new FencingWriter(() -> Refusal.Reason.LAPSED.because("too late"), memory, server)
                        .write(apply("'data':{}")))
                .isInstanceOf(IllegalStateException.class)
                .hasMessage("write refused: too late");
        assertThat(sent).isEmpty();
        for (int code : List.of(409, 504)) {
            assertThat(memory.unsure).isEmpty();
            refusals.add(new ApiException(code, "", "failed", Duration.ZERO));
            assertThatThrownBy(() -> new FencingWriter(() -> null, memory, server).write(apply("'data':{}")))
                    .hasMessage("failed");
        }
        assertThat(memory.unsure).containsOnlyKeys(States.CHILD.id());
    }

    @Test
    void theGateActsOnlyOnEvidenceAndAPermitAndThenSaysWhy() {
        List<String> story = new ArrayList<>();
        Deletions.Effect<RuntimeException> effect = () -> story.add("effect");
        assertThat(new Deletions("us", () -> null, story::add)
                        .pass("released x", new Evidence.CleanedUp(Set.of("eu"), Set.of()), effect))
                .isFalse();
        assertThatThrownBy(() -> new Deletions("us", () -> Refusal.Reason.LAPSED.because("too late"), story::add)
                        .pass("released x", new Evidence.CleanedUp(Set.of("eu"), Set.of("eu")), effect))
                .hasMessageContaining("too late");
        assertThat(story).isEmpty();
        new Deletions("us", () -> null, story::add)
                .pass("released x", new Evidence.CleanedUp(Set.of("eu"), Set.of("eu")), effect);
        assertThat(story).containsExactly("effect", "released x, as its cleanup has succeeded");
    }

    @Test
    void anOutsideEntryGoesOnlyWithAReceiptAndWithoutASuccessor() {
        Key owner = new Key("shop", "web");

        assertThat(new Evidence.OwnerGone(owner, "u", Set.of("u"), Set.of()).holds())
                .isTrue();
        assertThat(new Evidence.OwnerGone(owner, "u", Set.of(), Set.of()).holds())
                .isFalse();
        assertThat(new Evidence.OwnerGone(owner, "u", Set.of("earlier"), Set.of()).holds())
                .isFalse();
        assertThat(new Evidence.OwnerGone(owner, "u", Set.of("u"), Set.of("later")).holds())
                .isFalse();
        assertThat(new Evidence.Vouched("a person", owner, "u", Set.of("later")).holds())
                .isTrue();
        assertThat(new Evidence.Vouched("a person", owner, "u", Set.of("u")).holds())
                .isFalse();
    }
}
