package dev.watchkeeper.testkit;

import dev.watchkeeper.controlplane.ControlPlane;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Gives a test class or method its {@link TestCluster} on a second shared control plane, one
 * {@link ControlPlane.Builder#withWorkloads() with workloads}.
 */
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(ControlPlaneExtension.class)
public @interface WithWorkloads {}
