namespace Slimheads;

/// <summary>The box of a line's capitals, about its middle. The angle is clockwise, in radians.</summary>
internal readonly record struct Line(double X, double Y, double Length, double Height, double Angle)
{
    /// <summary>How far the other's middle lies along this line, and below it.</summary>
    public (double Along, double Below) OffsetOf(Line other)
    {
        var (cos, sin, right, down) = (Math.Cos(Angle), Math.Sin(Angle), other.X - X, other.Y - Y);
        return (right * cos + down * sin, down * cos - right * sin);
    }

    public Line Moved(double along, double below)
    {
        var (cos, sin) = (Math.Cos(Angle), Math.Sin(Angle));
        return this with { X = X + cos * along - sin * below, Y = Y + sin * along + cos * below };
    }

    public Line[] Corners() =>
    [
        Moved(-Length / 2, -Height / 2),
        Moved(Length / 2, -Height / 2),
        Moved(Length / 2, Height / 2),
        Moved(-Length / 2, Height / 2),
    ];

    public Line Turned() => this with { Angle = Angle + Math.PI };

    public Line Scaled(double factor) => new(X * factor, Y * factor, Length * factor, Height * factor, Angle);

    /// <summary>Whether the other lies in another row.</summary>
    public bool IsApart(Line other) => Math.Abs(OffsetOf(other).Below) > (Height + other.Height) / 3;

    /// <summary>In the other's direction; null if it lies askew to that. A lone character has no direction.</summary>
    public Line? AlignedWith(Line other)
    {
        if (Math.Abs(Math.Sin(Angle - other.Angle)) * Length > 1.5 * Height) return null;
        if (Length < 3 * Height) return this with { Angle = other.Angle };
        return Math.Cos(Angle - other.Angle) > 0 ? this : Turned();
    }
}
