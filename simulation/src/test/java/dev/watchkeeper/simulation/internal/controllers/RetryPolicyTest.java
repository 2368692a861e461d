package dev.watchkeeper.simulation.internal.controllers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class RetryPolicyTest extends OneController {
    private final List<Long> seconds = new ArrayList<>();

    private Reconciler<App> throwing(Supplier<Exception> failure) {
        return (app, context) -> {
            seconds.add(time.nanos() / 1_000_000_000);
            throw failure.get();
        };
    }

    @Test
    void aFailureIsRetriedWithADelayThatDoublesUpToItsCap() {
        play(
                builder -> builder.backoff(Duration.ofSeconds(2), Duration.ofSeconds(8))
                        .reconcile(throwing(() -> new IOException("down"))),
                () -> {
                    pass(4);
                    assertThat(events()).isEmpty();
                    pass(30);
                    assertThat(seconds).containsExactly(0L, 2L, 6L, 14L, 22L, 30L);
                    assertThat(events()).containsExactly("ReconcileFailed x4");
                    assertThat(findings()).singleElement().asString().matches("failing-object: .* 6 failures: down");
                });
    }

    @Test
    void theServersRetryAfterOutweighsAShorterBackoff() {
        play(
                builder -> builder.reconcile(throwing(() -> new ApiException(429, "", "busy", Duration.ofSeconds(20)))),
                () -> {
                    pass(45);
                    assertThat(seconds).containsExactly(0L, 20L, 40L);
                });
    }

    @Test
    void aTerminalFailureWaitsForAChange() {
        play(builder -> builder.reportsReady().reconcile(throwing(() -> new TerminalException("no"))), () -> {
            pass(2000);
            assertThat(seconds).hasSize(1);
            assertThat(conditions()).containsExactly("Ready=False ReconcileFailed", "Stalled=True ReconcileFailed");
            edit(app -> app.withObject("/spec").put("slots", 2));
            assertThat(seconds).hasSize(2);
        });
    }

    @Test
    void theStatusOfATerminalFailureIsRetriedWithoutTheReconciler() {
        failure = request -> request.path().contains("/status") ? refusal(500) : null;
        play(
                builder -> builder.reportsReady()
                        .onFailure((context, cause) -> calls.add("hook"))
                        .reconcile(throwing(() -> new TerminalException("no"))),
                () -> {
                    pass(20);
                    assertThat(conditions()).isEmpty();
                    failure = request -> null;
                    pass(60);
                    assertThat(conditions()).contains("Stalled=True ReconcileFailed");
                    assertThat(seconds).hasSize(1);
                    assertThat(calls).containsExactly("hook");
                });
    }

    @Test
    void aWaitThatTheRuntimeImposesIsNoFailureAndBecomesAFinding() {
        play(
                builder -> builder.reportsReady()
                        .reconcile(throwing(() -> new IOException(
                                new Refusal.Thrown(Refusal.Reason.REPLACING, "the Service is being replaced")))),
                () -> {
                    assertThat(conditions()).containsExactly("Ready=False Replacing");
                    assertThat(findings()).isEmpty();
                    pass(70);
                    assertThat(manager.metrics()
                                    .get("controller.runtime.reconcile.errors")
                                    .counter()
                                    .count())
                            .isZero();
                    assertThat(findings())
                            .singleElement()
                            .asString()
                            .startsWith("waiting-object")
                            .endsWith("the Service is being replaced");
                });
    }

    @Test
    void aSuccessEndsTheTroubleAndTheBackoff() {
        play(
                builder -> builder.reconcile((app, context) -> {
                    calls.add("attempt " + context.attempt());
                    if (context.attempt() < 3) {
                        throw new IOException("down");
                    }
                    return Result.againAfter(Duration.ofSeconds(60));
                }),
                () -> {
                    pass(70);
                    assertThat(calls)
                            .containsExactly(
                                    "attempt 1", "attempt 2", "attempt 3", "attempt 1", "attempt 2", "attempt 3");
                    assertThat(findings()).isEmpty();
                });
    }

    @Test
    void aSweepAPollAndAMapperThatKeepFailingAreFindingsUntilTheyWork() {
        var broken = new AtomicBoolean(true);
        Runnable check = () -> Objects.checkIndex(broken.get() ? 1 : 0, 1);
        play(
                builder -> builder.sweep(Sweep.of(
                                () -> {
                                    check.run();
                                    return List.of();
                                },
                                orphan -> {}))
                        .polls("prices", Duration.ofSeconds(5), () -> {
                            check.run();
                            return Map.of();
                        })
                        .watches(Secret.class, Mapper.of(secret -> {
                            check.run();
                            return List.of();
                        }))
                        .watches(ConfigMap.class, Mapper.byReference(app -> {
                            check.run();
                            return List.of();
                        }))
                        .reconcile((app, context) -> Result.done()),
                () -> {
                    pass(40);
                    assertThat(manager.findings())
                            .extracting(Finding::code)
                            .containsExactlyInAnyOrder(
                                    "failing-sweep", "failing-poll", "failing-mapper", "failing-mapper");
                    broken.set(false);
                    server.delete(Server.SECRETS, server.all(Server.SECRETS).get(0), "Background");
                    edit(app -> app.withObject("/spec").put("slots", 2));
                    pass(20);
                    assertThat(findings()).isEmpty();
                });
    }
}
