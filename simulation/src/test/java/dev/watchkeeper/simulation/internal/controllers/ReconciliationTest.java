package dev.watchkeeper.simulation.internal.controllers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.node.ObjectNode;

class ReconciliationTest extends OneController {
    private static final String PAUSED = "example.com/paused";

    private Result note(String call) {
        calls.add(call);
        return Result.done();
    }

    @Test
    void theFinalizerIsOnBeforeTheFirstReconcileAndStaysUntilItsCleanupSucceeds() {
        play(
                builder -> builder.finalizer("example.com/f", (app, context) -> {
                            note("cleanup " + context.attempt());
                            Objects.checkIndex(3 - context.attempt(), 1);
                        })
                        .reconcile((app, context) -> note("reconcile " + app.getFinalizers())),
                () -> {
                    delete("Background");
                    assertThat(calls)
                            .containsExactly("reconcile [example.com/f]", "cleanup 1", "cleanup 2", "cleanup 3");
                    assertThat(server.all(Server.APPS)).isEmpty();
                });
    }

    @Test
    void aFinalizerThatIsRefusedAsNotFoundOnAnObjectThatIsThereIsAFailure() {
        failure = request -> request.method().equals("PATCH") && calls.size() < 10_000 && calls.add("patch")
                ? new ApiException(404, "NotFound", "apps \"x\" not found", Duration.ZERO)
                : null;
        play(
                builder -> builder.finalizer("example.com/f", (app, context) -> {})
                        .reconcile((app, context) -> note("reconcile")),
                () -> {
                    pass(40);
                    assertThat(calls).containsOnly("patch").hasSizeLessThan(200);
                    assertThat(findings()).singleElement().asString().contains("failing-object", "not found");
                });
    }

    @Test
    void aPredecessorsDeleteIsHandledBeforeItsSuccessorIsReconciled() {
        play(
                builder -> builder.onDeleted(last ->
                                note("deleted " + last.decode().getSpec().host()))
                        .reconcile((app, context) -> note(app.getSpec().host())),
                () -> {
                    ObjectNode successor = Server.object(KEY);
                    successor.putObject("spec").put("host", "new");
                    server.delete(Server.APPS, app(), "Background");
                    server.create(Server.APPS, successor);
                    pass(2);
                    assertThat(calls).containsExactly("h", "deleted h", "new");
                });
    }

    @Test
    void nothingIsDoneToAPausedObjectOrItsChildrenThoughItIsDeleted() {
        play(
                builder -> builder.pausedBy(PAUSED)
                        .reportsReady()
                        .ownsElsewhere(ConfigMap.class)
                        .finalizer("example.com/f", (app, context) -> note("cleanup"))
                        .reconcile((app, context) -> {
                            context.apply(map("far", "child"));
                            return Result.done();
                        }),
                () -> {
                    edit(app -> app.withObject("/metadata/annotations").put(PAUSED, "true"));
                    delete("Background");
                    pass(130);
                    assertThat(calls).isEmpty();
                    assertThat(maps()).containsExactly("far/child");
                    assertThat(conditions()).contains("Paused=True Annotated");
                    assertThat(events()).singleElement().asString().startsWith("CleanupPaused");
                    assertThat(findings())
                            .singleElement()
                            .asString()
                            .startsWith("stuck-finalizer")
                            .contains(PAUSED);

                    edit(app -> app.withObject("/metadata").remove("annotations"));
                    assertThat(calls).containsExactly("cleanup");
                    assertThat(maps()).isEmpty();
                });
    }

    @Test
    void aReconcileThatWaitsOrThrowsPrunesNothing() {
        play(
                builder -> builder.owns(ConfigMap.class).reconcile((app, context) -> {
                    context.prune(ConfigMap.class);
                    context.apply(map("a", "child-" + app.getSpec().slots()));
                    if (app.getSpec().slots() == 3) {
                        throw new TerminalException("no");
                    }
                    return app.getSpec().slots() == 2 ? Result.waiting("Later", "") : Result.done();
                }),
                () -> {
                    edit(app -> app.withObject("/spec").put("slots", 2));
                    edit(app -> app.withObject("/spec").put("slots", 3));
                    assertThat(maps()).containsExactly("a/child-1", "a/child-2", "a/child-3");
                    edit(app -> app.withObject("/spec").put("slots", 4));
                    assertThat(maps()).containsExactly("a/child-4");
                });
    }

    @Test
    void aSpecThatHasChangedSinceTheReconcileBeganPrunesNothing() {
        play(
                builder -> builder.owns(ConfigMap.class).reconcile((app, context) -> {
                    if (app.getSpec().slots() == 1) {
                        note(context.apply(map("a", "child")).getMetadata().getUid());
                    } else {
                        time.sleep(Duration.ofSeconds(5));
                    }
                    context.prune(ConfigMap.class);
                    return Result.done();
                }),
                () -> {
                    edit(app -> app.withObject("/spec").put("slots", 0));
                    edit(app -> app.withObject("/spec").put("slots", 1));
                    pass(10);
                    assertThat(calls).hasSize(2).containsOnly(calls.get(0));
                });
    }

    @Test
    void replacementsThatNeverSettleStopUntilSomethingElseIsSteadilyWanted() {
        var wanted = new AtomicReference<Supplier<String>>(() -> "at " + time.nanos());
        Set<String> made = new HashSet<>();
        failure = request -> request.path().contains("/configmaps/child?")
                        && request.method().equals("PATCH")
                        && server.all(Server.MAPS).stream()
                                .anyMatch(child -> !child.path("data")
                                        .equals(Json.tree(request.body().bytes())
                                                .path("data")))
                ? new ApiException(422, "Invalid", "immutable", Duration.ZERO, List.of(new StatusCause("data", "", "")))
                : null;
        play(
                builder -> builder.owns(ConfigMap.class)
                        .backoff(Duration.ofSeconds(1), Duration.ofSeconds(20))
                        .reconcile((app, context) -> {
                            ConfigMap child = map("a", "child")
                                    .edit()
                                    .addToData("value", wanted.get().get())
                                    .build();
                            made.add(context.apply(child, Apply.replacing(Propagation.BACKGROUND))
                                    .getMetadata()
                                    .getUid());
                            return Result.againAfter(Duration.ofSeconds(1));
                        }),
                () -> {
                    pass(3600);
                    assertThat(made).hasSize(4);
                    assertThat(findings()).singleElement().asString().contains("replaced 3 times", "[data]");

                    wanted.set(() -> "steady");
                    pass(120);
                    assertThat(made).hasSize(5);
                    assertThat(findings()).isEmpty();
                });
    }

    /** The server refuses every change of the child's data, with these causes, and has no room for a second child. */
    private void refuseChanges(StatusCause cause) {
        failure = request -> {
            if (!request.path().contains("/configmaps")
                    || request.body() == null
                    || request.method().equals("DELETE")
                    || server.all(Server.MAPS).isEmpty()) {
                return null;
            }
            return request.path().contains("dryRun")
                    ? new ApiException(403, "Forbidden", "exceeded quota", Duration.ZERO)
                    : new ApiException(422, "Invalid", "refused", Duration.ZERO, List.of(cause));
        };
    }

    private Controller<App> replacingByHost(ControllerBuilder<App> builder) {
        return builder.owns(ConfigMap.class).reconcile((app, context) -> {
            ConfigMap child = map("a", "child")
                    .edit()
                    .addToData("host", app.getSpec().host())
                    .editMetadata()
                    .addToLabels("slots", "" + app.getSpec().slots())
                    .endMetadata()
                    .build();
            return note(context.apply(child, Apply.replacing(Propagation.BACKGROUND))
                    .getMetadata()
                    .getUid());
        });
    }

    @Test
    void underAFullQuotaAChildIsReplacedOnlyIfTheRefusedFieldIsKnownToHaveChanged() {
        refuseChanges(new StatusCause("data", "", ""));
        play(this::replacingByHost, () -> {
            edit(app -> app.withObject("/spec").put("slots", 2));
            pass(40);
            assertThat(Set.copyOf(calls)).hasSize(1);
            assertThat(findings()).singleElement().asString().contains("not known to differ");

            edit(app -> app.withObject("/spec").put("host", "other"));
            assertThat(Set.copyOf(calls)).hasSize(2);
        });
    }

    @Test
    void aPolicyThatForbidsUpdatesIsNotCircumventedByAReplacement() {
        refuseChanges(new StatusCause("", "there is a change freeze", ""));
        play(this::replacingByHost, () -> {
            edit(app -> app.withObject("/spec").put("host", "other"));

            assertThat(server.all(Server.MAPS)).extracting(Server::uid).containsExactly(calls.get(0));
        });
    }

    @Test
    void aRestoredChildThatNoReconcileTakesBackIsAFindingUntilOneDoes() {
        play(
                builder -> builder.owns(ConfigMap.class).reconcile((app, context) -> {
                    context.apply(map("a", "child-" + app.getSpec().slots()));
                    return Result.done();
                }),
                () -> {
                    edit(app -> app.withObject("/spec").put("slots", 2));
                    server.all(Server.MAPS)
                            .forEach(child -> server.edit(
                                    Server.MAPS,
                                    child,
                                    saved -> saved.withObject("/metadata").remove("ownerReferences")));
                    pass(200);
                    assertThat(findings())
                            .singleElement()
                            .asString()
                            .contains("leftover-child", "a/child-1", "made for a/x");

                    edit(app -> app.withObject("/spec").put("slots", 1));
                    pass(40);
                    assertThat(findings()).isEmpty();
                });
    }

    @Test
    void aStatusThatTheServerRefusesLeavesTheConditionsToSaySo() {
        failure = request -> request.body() != null && new String(request.body().bytes(), UTF_8).contains("nonsense")
                ? refusal(422)
                : null;
        play(
                builder -> builder.reportsReady().reconcile((app, context) -> {
                    context.setStatus(Map.of("phase", "nonsense"));
                    context.setCondition("Licensed", true, "Checked", "");
                    return Result.done();
                }),
                () -> assertThat(conditions()).containsExactly("Licensed=True Checked", "Ready=False ReconcileFailed"));
    }

    @ParameterizedTest
    @CsvSource({"Orphan,1", "Background,0", "Foreground,0"})
    void theWitnessTellsOfADeletionThatTheControllerDidNotSee(String policy, int left) {
        Function<ControllerBuilder<App>, Controller<App>> operator =
                builder -> builder.ownsElsewhere(ConfigMap.class).reconcile((app, context) -> {
                    context.apply(map("far", "child"));
                    return Result.done();
                });
        List<Controller<App>> first = new ArrayList<>();
        play(builder -> first.add(operator.apply(builder)), () -> {
            first.get(0).close();
            delete(policy);
            failure = request -> request.path().contains("/leases") ? refusal(403) : null;
            var unused = operator.apply(manager.controller(App.class));
            pass(40);
            assertThat(maps()).hasSize(1);
            assertThat(findings())
                    .anySatisfy(finding -> assertThat(finding).contains("stuck-finalizer", "--cascade=orphan"));

            failure = request -> null;
            pass(60);
            assertThat(server.all(Server.APPS)).isEmpty();
            assertThat(maps()).hasSize(left);
        });
    }
}
