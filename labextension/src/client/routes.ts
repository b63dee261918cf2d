/** What each route takes and gives, read from the types that are generated from openapi.yaml. */
import type { paths } from './openapi';

export type Method = 'get' | 'post' | 'put' | 'patch' | 'delete';

type Json<T> = T extends { content: { 'application/json': infer J } } ? J : never;
type Success<T> = T extends { responses: infer R } ? R[keyof R & (200 | 201 | 202)] : never;
/** A part that a route lacks adds nothing to an intersection. */
type Part<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;

/** The routes that answer this method. */
export type Route<M extends Method> = {
  [R in keyof paths]: paths[R][M] extends { responses: unknown } ? R : never;
}[keyof paths];

/** The routes that answer this method with JSON, or with nothing. */
export type JsonRoute<M extends Method> = {
  [R in Route<M>]: [Reply<R, M>] extends [never] ? never : R;
}[Route<M>];

export type Reply<R extends keyof paths, M extends Method = 'get'> = paths[R][M] extends {
  responses: { 204: unknown };
}
  ? void
  : Json<Success<paths[R][M]>>;

export type Body<R extends keyof paths, M extends Method = 'post'> = paths[R][M] extends {
  requestBody?: infer B;
}
  ? Json<B>
  : never;

/** The parameters of the path and of the query, and the `body`, in one object. */
export type Input<R extends keyof paths, M extends Method> = paths[R][M] extends {
  parameters: { path?: infer P; query?: infer Q };
}
  ? Part<P> & Part<Q> & ([Body<R, M>] extends [never] ? unknown : { body: Body<R, M> })
  : never;

/** `Input` as a call's last arguments: absent, optional or required, as the route has it. */
export type Inputs<R extends keyof paths, M extends Method> =
  unknown extends Input<R, M>
    ? [input?: never]
    : object extends Input<R, M>
      ? [input?: Input<R, M>]
      : [input: Input<R, M>];
