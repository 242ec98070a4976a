/** The box of a line's capitals, about its middle. The angle is clockwise, in radians. */
export class Line {
  constructor(
    readonly x: number,
    readonly y: number,
    readonly length: number,
    readonly height: number,
    readonly angle: number,
  ) {}

  /** How far the other's middle lies along this line, and below it. */
  offsetOf(other: Line): { along: number; below: number } {
    const [cos, sin, right, down] = [Math.cos(this.angle), Math.sin(this.angle), other.x - this.x, other.y - this.y];
    return { along: right * cos + down * sin, below: down * cos - right * sin };
  }

  moved(along: number, below: number): Line {
    const [cos, sin] = [Math.cos(this.angle), Math.sin(this.angle)];
    const [x, y] = [this.x + cos * along - sin * below, this.y + sin * along + cos * below];
    return new Line(x, y, this.length, this.height, this.angle);
  }

  sized(length: number, height: number): Line {
    return new Line(this.x, this.y, length, height, this.angle);
  }

  scaled(factor: number): Line {
    return new Line(this.x * factor, this.y * factor, this.length * factor, this.height * factor, this.angle);
  }

  turned(angle = this.angle + Math.PI): Line {
    return new Line(this.x, this.y, this.length, this.height, angle);
  }

  corners(): Line[] {
    return [-0.5, 0.5].flatMap((along) =>
      [-0.5, 0.5].map((down) => this.moved(along * this.length, down * this.height)),
    );
  }

  /** Whether the other lies in another row. */
  isApart(other: Line): boolean {
    return Math.abs(this.offsetOf(other).below) > (this.height + other.height) / 3;
  }

  /** In the other's direction, unless it lies askew to that. A lone character has no direction of its own. */
  alignedWith(other: Line): Line | undefined {
    if (Math.abs(Math.sin(this.angle - other.angle)) * this.length > 1.5 * this.height) return undefined;
    if (this.length < 3 * this.height) return this.turned(other.angle);
    return Math.cos(this.angle - other.angle) > 0 ? this : this.turned();
  }
}
