/** A manager inside a Spring Boot application. */
@NullMarked
package dev.watchkeeper.examples.spring;

import org.jspecify.annotations.NullMarked;
